package sandbox

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"os"
	"sync"
	"time"
)

// Server serves an account on loopback addresses.
type Server struct {
	URL string   // of the AWS APIs
	Env []string // NAME=value pairs that point any AWS client at URL

	aws, kubernetes *http.Server
}

// Listen serves the account on a loopback address such as "127.0.0.1:0", and
// its clusters' Kubernetes API, over TLS, on another that it picks.
func (a *Account) Listen(addr string) (*Server, error) {
	cert, err := serverCertificate()
	if err != nil {
		return nil, err
	}
	plain, err := listenOnLoopback(addr)
	if err != nil {
		return nil, err
	}
	secure, err := listenOnLoopback("127.0.0.1:0")
	if err != nil {
		return nil, errors.Join(err, plain.Close())
	}
	a.lock()
	a.kubernetesURL = "https://" + secure.Addr().String()
	a.unlock()

	url := "http://" + plain.Addr().String()
	return &Server{
		URL: url,
		Env: []string{
			"AWS_ENDPOINT_URL=" + url,
			"AWS_ENDPOINT_URL_STS=" + url, // the clients that fetch a profile's credentials ignore the first
			"AWS_REGION=" + a.opts.Region,
			"AWS_DEFAULT_REGION=" + a.opts.Region, // for version 1 of the AWS CLI
			"AWS_ACCESS_KEY_ID=" + accessKeyID,
			"AWS_SECRET_ACCESS_KEY=" + secretAccessKey,
			"AWS_EC2_METADATA_DISABLED=true",
			"AWS_CONFIG_FILE=" + os.DevNull, // a profile could name real keys, or a real endpoint
			"AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
		},
		aws:        a.serveOn(plain),
		kubernetes: a.serveOn(tls.NewListener(secure, &tls.Config{Certificates: []tls.Certificate{cert}})),
	}, nil
}

// Close stops serving and breaks every open connection.
func (s *Server) Close() error {
	return errors.Join(s.aws.Close(), s.kubernetes.Close())
}

// listenOnLoopback refuses other addresses, because the account authenticates nobody.
func listenOnLoopback(addr string) (net.Listener, error) {
	host, port, err := net.SplitHostPort(addr)
	if err != nil {
		return nil, err
	}
	if host == "localhost" {
		host = "127.0.0.1"
	}
	if !net.ParseIP(host).IsLoopback() {
		return nil, fmt.Errorf("%s is not a loopback address; use one such as 127.0.0.1:%s", addr, port)
	}
	return net.Listen("tcp", net.JoinHostPort(host, port))
}

func (a *Account) serveOn(listener net.Listener) *http.Server {
	server := &http.Server{
		ReadHeaderTimeout: time.Minute,
		ErrorLog:          slog.NewLogLogger(slog.DiscardHandler, slog.LevelError), // killed clients are routine
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			answer, err := a.serve(r)
			if err != nil {
				panic(http.ErrAbortHandler) // net/http's way to break the connection
			}
			maps.Copy(w.Header(), answer.header)
			w.WriteHeader(answer.status)
			_, _ = w.Write(answer.body) // a client that has left needs no answer
		}),
	}
	go func() { _ = server.Serve(listener) }() // it returns once closed
	return server
}

// serverCertificate is its own authority, and valid on a fake clock too.
var serverCertificate = sync.OnceValues(func() (tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return tls.Certificate{}, err
	}
	spec := &x509.Certificate{
		Subject:               pkix.Name{CommonName: "kubernetes"},
		NotBefore:             time.Unix(0, 0),
		NotAfter:              time.Date(2100, time.January, 1, 0, 0, 0, 0, time.UTC),
		IPAddresses:           []net.IP{net.IPv4(127, 0, 0, 1)},
		KeyUsage:              x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign,
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		IsCA:                  true,
		BasicConstraintsValid: true,
	}
	der, err := x509.CreateCertificate(rand.Reader, spec, spec, key.Public(), key)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, err
})

// certificateAuthority is the certificate in the form that DescribeCluster gives it.
var certificateAuthority = sync.OnceValues(func() (string, error) {
	cert, err := serverCertificate()
	if err != nil {
		return "", err
	}
	block := &pem.Block{Type: "CERTIFICATE", Bytes: cert.Certificate[0]}
	return base64.StdEncoding.EncodeToString(pem.EncodeToMemory(block)), nil
})

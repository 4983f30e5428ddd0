# From the repository's root:  docker build -f deploy/Dockerfile --build-arg VERSION=v1.0.0 -t addonctl .
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X main.release=${VERSION}" -o /addonctl ./cmd/addonctl

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /addonctl /addonctl
USER 65532:65532
ENTRYPOINT ["/addonctl"]

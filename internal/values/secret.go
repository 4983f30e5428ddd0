package values

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Secrets are hidden by word and not by syntax, since values often embed another program's whole config. A value is
// hidden if a secret-like word stands in its key, its text or its comments, or in the list item or name before it.

// Hidden stands in for a secret.
const Hidden = "(hidden)"

const (
	secretWords = `passw(or)?d|passphrase|pwd|(\b|_|db|pg|user|admin)pass(\b|_)|(?-i:Pass)\b|secret|token|credential|authorization|bearer|(\b|_|basic)auth\b|` +
		`(api|app|access|private|license|auth|shared|signing|encryption|account|routing)[-_ ]?key`
	userInURL = `://(?:[^/\s]+|[^/\s:]*:\S*)@`
)

var (
	secretText = regexp.MustCompile(`(?i)` + secretWords + `|` + userInURL)
	// echoedSecret is one that a message quotes, with what introduces it.
	echoedSecret = regexp.MustCompile(`(?i)((?:` + secretWords + `)[\w-]*\\?["']?\s*(?::\s|:\\?["']|=)\s*)\S+`)
	echoedUser   = regexp.MustCompile(userInURL)
	// namingKey has the name of a secret as its value, which other text may have good reason to mention.
	namingKey  = regexp.MustCompile(`(?i)(name|namespace|ref)$`)
	wordOfText = regexp.MustCompile(`[^\s"'\\=:,/@{}\[\]]+`)
)

const (
	// shortestScrubbed keeps a secret such as "1" from blanking every digit of a message.
	shortestScrubbed = 4
	// shortestScrubbedWord keeps the plain words of a secret text from blanking those of a message.
	shortestScrubbedWord = 8
)

// LooksSecret reports whether a text must not be printed, nor a value that has it as its key.
func LooksSecret(text string) bool { return secretText.MatchString(text) }

// safeKey hides the value in a key that is a mistyped pair, such as "password:value".
func safeKey(key string) string {
	end := strings.IndexAny(key, ":= ")
	switch {
	case end < 0 || !LooksSecret(key):
		return key
	case LooksSecret(key[:end]):
		return key[:end+1] + Hidden
	}
	return Hidden
}

// redactor hides secrets, and gathers them.
type redactor struct {
	*marks
	found []any
}

// newRedactor reads the comments of the documents that the values come from.
func newRedactor(documents ...string) *redactor { return &redactor{marks: marksOf(documents...)} }

func isSecretIn(mapping map[string]any, key string) bool {
	switch mapping[key].(type) {
	case nil, bool:
		return false
	}
	// Kubernetes writes variables as {name: DB_PASSWORD, value: ...}.
	labels := []any{mapping["name"], mapping["Name"]}
	if strings.EqualFold(key, "value") {
		labels = slices.Collect(maps.Values(mapping))
	}
	for _, label := range labels {
		if text, _ := label.(string); LooksSecret(text) {
			return true
		}
	}
	return LooksSecret(key)
}

func (r *redactor) hide(secret any) string {
	r.found = append(r.found, secret)
	return Hidden
}

// redact copies a value without its secrets.
func (r *redactor) redact(value any) any {
	switch value := value.(type) {
	case map[string]any:
		safe := make(map[string]any, len(value))
		for key, child := range value {
			if safeKey(key) != key {
				safe[safeKey(key)] = r.hide([]any{key, child})
			} else if isSecretIn(value, key) && namingKey.MatchString(key) {
				safe[key] = r.hide(nil)
			} else if isSecretIn(value, key) {
				safe[key] = r.hide(child)
			} else {
				safe[key] = r.redact(child)
			}
		}
		return safe
	case []any:
		safe, before := make([]any, len(value)), ""
		for i, child := range value {
			if LooksSecret(before) {
				safe[i] = r.hide(child)
			} else {
				safe[i] = r.redact(child)
			}
			before, _ = child.(string)
		}
		return safe
	case nil, bool:
	default:
		if text := fmt.Sprint(value); LooksSecret(text) || r.scalars[text] {
			return r.hide(value)
		}
	}
	return value
}

// Redact returns text that is safe to print: the same text if it holds no secret.
func Redact(text string) string {
	if !LooksSecret(text) && !strings.Contains(text, `\`) { // an escape may spell the word
		return text
	}
	tree, err := Parse(text)
	if err != nil {
		return Hidden
	}
	r := newRedactor(text)
	safe := r.redact(map[string]any(tree))
	if _, comments, _ := strings.Cut(text, "#"); len(r.found) > 0 || LooksSecret(comments) {
		return JSON(safe)
	}
	return text
}

// HoldsSecret reports whether any part of a document must not be printed.
func HoldsSecret(text string) bool { return Redact(text) != text }

// Scrubber removes the secrets of some documents from messages, since AWS quotes the values that it rejects.
type Scrubber struct {
	secrets []string // longest first
}

// Add notes the secrets of some more documents.
func (s *Scrubber) Add(documents ...string) {
	r := newRedactor(documents...)
	for _, document := range documents {
		tree, _ := Parse(document)
		r.redact(map[string]any(tree))
		for line := range strings.Lines(document) {
			if _, comment, _ := strings.Cut(line, "#"); LooksSecret(comment) {
				r.hide(comment)
			}
		}
	}
	s.secrets = slices.DeleteFunc(appendParts(s.secrets, r.found), func(secret string) bool { return len(secret) < shortestScrubbed })
	slices.SortFunc(s.secrets, func(a, b string) int { return len(b) - len(a) })
}

// Scrub returns a message without the secrets.
func (s *Scrubber) Scrub(message string) string {
	for _, secret := range s.secrets {
		escaped := strings.Trim(JSON(secret), `"`)
		message = strings.NewReplacer(secret, Hidden, escaped, Hidden).Replace(message)
	}
	return message
}

// Scrub is a Scrubber for one message.
func Scrub(message string, documents ...string) string {
	var s Scrubber
	s.Add(documents...)
	return s.Scrub(message)
}

// ScrubEcho is Scrub for a message of EKS's, which may also quote values that are not among the documents.
func ScrubEcho(message string, documents ...string) string {
	message = echoedUser.ReplaceAllString(Scrub(message, documents...), "://"+Hidden+"@")
	return echoedSecret.ReplaceAllString(message, "${1}"+Hidden)
}

// appendParts adds what a message may quote of a value: a line, or a word of a line that has a secret-like one.
func appendParts(parts []string, value any) []string {
	eachText(value, func(text string) {
		for line := range strings.Lines(text) {
			parts = append(parts, strings.TrimSpace(line))
			for _, word := range wordOfText.FindAllString(line, -1) {
				if len(word) >= shortestScrubbedWord && LooksSecret(line) {
					parts = append(parts, word)
				}
			}
		}
	})
	return parts
}

// eachText visits the strings and numbers in a value, which are all that can be secret.
func eachText(value any, visit func(string)) {
	switch value := value.(type) {
	case map[string]any:
		for _, child := range value {
			eachText(child, visit)
		}
	case []any:
		for _, child := range value {
			eachText(child, visit)
		}
	case nil, bool:
	default:
		visit(fmt.Sprint(value))
	}
}

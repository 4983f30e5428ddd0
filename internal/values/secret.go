package values

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Hidden stands in for a secret.
const Hidden = "(hidden)"

const secretWords = `passw(or)?d|passphrase|pwd|(\b|_)pass(\b|_)|(?-i:Pass)\b|secret|token|credential|authorization|(api|access|private|license|auth)[-_ ]?key`

var (
	secretKey = regexp.MustCompile(`(?i)` + secretWords)
	// Values often embed another program's whole config, or a URL with a login.
	secretText = regexp.MustCompile(`(?i)(` + secretWords + `)[\w-]*["']?\s*[:=]|passwd\s|://[^/\s:@]*:[^/\s@]+@|PRIVATE KEY-----`)
)

// shortestScrubbed keeps a secret such as "1" from blanking every digit of a message.
const shortestScrubbed = 4

// LooksSecret reports whether a key's value must not be printed.
func LooksSecret(key string) bool { return secretKey.MatchString(key) }

// safeKey hides the end of a key that is a mistyped "password:value".
func safeKey(key string) string {
	if at := secretText.FindStringIndex(key); at != nil {
		return key[:at[1]] + Hidden
	}
	return key
}

func isSecretIn(mapping map[string]any, key string) bool {
	switch mapping[key].(type) {
	case nil, bool:
		return false
	}
	// Kubernetes writes variables as {name: DB_PASSWORD, value: ...}.
	name, _ := mapping["name"].(string)
	return LooksSecret(key) || key == "value" && LooksSecret(name)
}

// redact copies a value without its secrets, each of which it passes to found.
func redact(value any, found func(secret any)) any {
	switch value := value.(type) {
	case map[string]any:
		safe := make(map[string]any, len(value))
		for key, child := range value {
			if isSecretIn(value, key) {
				found(child)
				safe[key] = Hidden
			} else {
				safe[key] = redact(child, found)
			}
		}
		return safe
	case []any:
		safe := make([]any, len(value))
		for i, child := range value {
			safe[i] = redact(child, found)
		}
		return safe
	case string:
		if secretText.MatchString(value) {
			found(value)
			return Hidden
		}
	}
	return value
}

// Redact returns text that is safe to print: the same text if it holds no secret.
func Redact(text string) string {
	tree, err := Parse(text)
	if err != nil {
		return Hidden
	}
	holdsSecret := false
	safe := redact(map[string]any(tree), func(any) { holdsSecret = true })
	if holdsSecret {
		return JSON(safe)
	}
	return text
}

// Scrub removes the secrets of some documents from a message, since AWS
// quotes the values that it rejects.
func Scrub(message string, documents ...string) string {
	var secrets []string
	for _, document := range documents {
		tree, _ := Parse(document)
		redact(map[string]any(tree), func(secret any) { secrets = appendLeaves(secrets, secret) })
	}
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	for _, secret := range secrets {
		if len(secret) >= shortestScrubbed {
			escaped := strings.Trim(JSON(secret), `"`)
			message = strings.NewReplacer(secret, Hidden, escaped, Hidden).Replace(message)
		}
	}
	return message
}

func appendLeaves(leaves []string, value any) []string {
	switch value := value.(type) {
	case map[string]any:
		for _, child := range value {
			leaves = appendLeaves(leaves, child)
		}
	case []any:
		for _, child := range value {
			leaves = appendLeaves(leaves, child)
		}
	case nil, bool:
	default:
		// A message may quote one line of a long text.
		for line := range strings.Lines(fmt.Sprint(value)) {
			leaves = append(leaves, strings.TrimSpace(line))
		}
	}
	return leaves
}

// HoldsSecret reports whether any part of a document must not be printed.
func HoldsSecret(text string) bool { return Redact(text) != text }

package sandbox

import "strings"

const (
	maxRoleName   = 64
	maxPolicyName = 128

	digits       = "0123456789"
	lowerLetters = "abcdefghijklmnopqrstuvwxyz"
	letters      = lowerLetters + "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
)

// madeOf reports whether a name has from one to longest characters, all in the alphabet.
func madeOf(name, alphabet string, longest int) bool {
	return name != "" && len(name) <= longest && strings.Trim(name, alphabet) == ""
}

func isIAMName(name string, longest int) bool {
	return madeOf(name, letters+digits+"_+=,.@-", longest)
}

// isStackName holds for the names of change sets too.
func isStackName(name string) bool {
	return madeOf(name, letters+digits+"-", 128) && madeOf(name[:1], letters, 1)
}

func isRequestToken(token string) bool {
	return madeOf(token, letters+digits+"-", 128) && token[0] != '-'
}

func isLogicalID(name string) bool { return madeOf(name, letters+digits, 255) }

func isDNSLabel(name string) bool {
	return isDNSName(name) && madeOf(name, lowerLetters+digits+"-", 63)
}

func isDNSName(name string) bool {
	return madeOf(name, lowerLetters+digits+"-.", 253) && strings.Trim(name, "-.") == name
}

func isARN(name string) bool { return strings.HasPrefix(name, "arn:") }

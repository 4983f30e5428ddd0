package yamledit

import (
	"slices"
	"strings"
	"unicode"
)

// startsComment reports whether a character outside quotes begins a comment.
func startsComment(text []rune, at int) bool {
	return text[at] == '#' && (at == 0 || unicode.IsSpace(text[at-1]))
}

// startsQuote tells a quote from an apostrophe, by the last character before it that is no space.
func startsQuote(r, before rune) bool {
	return (r == '"' || r == '\'') && strings.ContainsRune("[{,:-", before)
}

// quoteEnd returns the offset of the quote that closes the one at an offset, or of the last character.
func quoteEnd(text []rune, start int) int {
	for at := start + 1; at < len(text); at++ {
		isEscape := text[start] == '"' && text[at] == '\\' || text[start] == '\'' && slices.Equal(text[at:min(at+2, len(text))], []rune("''"))
		if isEscape {
			at++
		} else if text[at] == text[start] {
			return at
		}
	}
	return len(text) - 1
}

// flowEnd returns the end of the child of a flow collection that begins at an offset.
func flowEnd(text []rune, start int) (end int) {
	depth, before := 0, ','
	for at := start; at < len(text); at++ {
		r := text[at]
		switch {
		case unicode.IsSpace(r):
			continue
		case startsComment(text, at):
			for at < len(text) && !strings.ContainsRune(lineBreaks, text[at]) {
				at++
			}
			continue
		case startsQuote(r, before):
			at = quoteEnd(text, at)
		case depth == 0 && strings.ContainsRune(",]}", r):
			return end
		case r == '[' || r == '{':
			depth++
		case r == ']' || r == '}':
			depth--
		}
		before, end = r, at+1
	}
	return end
}

// comments returns the comments of some lines. It takes text in a block scalar for one if that looks like it.
func (t Text) comments() (found Text) {
	for _, line := range t {
		text, before := []rune(line), ','
		for at := 0; at < len(text); at++ {
			if startsComment(text, at) {
				found = append(found, strings.TrimSpace(string(text[at:])))
				break
			}
			if startsQuote(text[at], before) {
				at = quoteEnd(text, at)
			}
			if !unicode.IsSpace(text[at]) {
				before = text[at]
			}
		}
	}
	return found
}

// CommentsNotIn returns the comments that other lacks, one a line.
func (t Text) CommentsNotIn(other Text) (lost Text) {
	counts := map[string]int{}
	for _, comment := range other.comments() {
		counts[comment]++
	}
	for _, comment := range t.comments() {
		counts[comment]--
		if counts[comment] < 0 {
			lost = append(lost, comment)
		}
	}
	return lost
}

// LosesComments reports whether an edited file lacks a comment that it had.
func LosesComments(before, after string) bool {
	lines := func(text string) Text {
		return strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(lineBreaks, r) })
	}
	return len(lines(before).CommentsNotIn(lines(after))) > 0
}

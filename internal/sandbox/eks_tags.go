package sandbox

import (
	"cmp"
	"maps"
	"strings"
	"unicode/utf8"
)

const (
	maxTags     = 50
	maxTagKey   = 128
	maxTagValue = 256
)

func onTags(handle func(tags map[string]string, r *request) (any, error)) handler {
	return func(a *Account, r *request) (any, error) {
		tags, ok := a.tagsByARN[r.params.Get("arn")]
		if !ok {
			return nil, tagNotFound.with("The requested resource does not exist.")
		}
		return handle(tags, r)
	}
}

func listTags(tags map[string]string, _ *request) (any, error) { return member("tags", tags), nil }

func tagResource(tags map[string]string, r *request) (any, error) {
	var in struct{ Tags map[string]string }
	if err := r.decode(&in); err != nil {
		return nil, err
	}
	if len(in.Tags) == 0 {
		return nil, tagBadRequest.with("At least one tag is required")
	}
	merged := cloneTags(tags)
	maps.Copy(merged, in.Tags)
	if err := checkEKSTags(tagBadRequest, merged); err != nil {
		return nil, err
	}
	maps.Copy(tags, in.Tags)
	return noResult{}, nil
}

func untagResource(tags map[string]string, r *request) (any, error) {
	if len(r.params["tagKeys"]) == 0 {
		return nil, tagBadRequest.with("At least one tag key is required")
	}
	for _, key := range r.params["tagKeys"] {
		delete(tags, key)
	}
	return noResult{}, nil
}

func checkEKSTags(kind errorKind, tags map[string]string) error { return checkTags(kind, tags, 0) }

// checkTags holds the rules that EKS and CloudFormation share.
func checkTags(kind errorKind, tags map[string]string, shortestValue int) error {
	var err error
	if len(tags) > maxTags {
		err = kind.with("A resource can have at most %d tags", maxTags)
	}
	for _, key := range sortedKeys(tags) {
		if !lengthBetween(key, 1, maxTagKey) || !lengthBetween(tags[key], shortestValue, maxTagValue) {
			err = cmp.Or(err, kind.with("The key or the value of tag %q is too short or too long", key))
		}
		if strings.HasPrefix(strings.ToLower(key), "aws:") {
			err = cmp.Or(err, kind.with("Tag key %q has the reserved prefix aws:", key))
		}
	}
	return err
}

func lengthBetween(text string, least, most int) bool {
	n := utf8.RuneCountInString(text)
	return least <= n && n <= most
}

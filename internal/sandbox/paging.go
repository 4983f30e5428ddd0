package sandbox

import (
	"math"
	"strconv"
)

// cursor is where a page starts and how much it may hold.
type cursor struct{ start, size int }

// cursor reads a request's paging fields, whichever service's names they have.
func (a *Account) cursor(r *request) (cursor, error) {
	kind, tokenField, sizeField := validationError, "NextToken", "MaxResults"
	switch r.Service {
	case serviceEKS:
		kind, tokenField, sizeField = eksInvalidParameter, "nextToken", "maxResults"
	case serviceIAM:
		tokenField, sizeField = "Marker", "MaxItems"
	case serviceKubernetes:
		kind, tokenField, sizeField = kubernetesInvalid, "continue", "limit"
	}
	at := cursor{size: a.opts.PageSize}
	if r.Service == serviceKubernetes && at.size == defaultPageSize {
		at.size = math.MaxInt // it has no limit of its own
	}
	if token := r.params.Get(tokenField); token != "" {
		start, err := strconv.Atoi(token)
		if err != nil || start < 0 {
			return at, kind.with("The %s is not valid", tokenField)
		}
		at.start = start
	}
	if text := r.params.Get(sizeField); text != "" {
		size, err := strconv.Atoi(text)
		if err != nil || size < 1 || size > 100 && r.Service == serviceEKS {
			return at, kind.with("The %s is out of range", sizeField)
		}
		at.size = min(at.size, size)
	}
	return at, nil
}

// page returns the requested page of the items that show accepts, and the token
// of the next. A token is a position in items, so no page costs more than its length.
func page[T, V any](a *Account, r *request, items []T, show func(T) (V, bool)) (views []V, next string, err error) {
	at, err := a.cursor(r)
	if err != nil {
		return nil, "", err
	}
	views = []V{}
	for i := at.start; i < len(items); i++ {
		view, ok := show(items[i])
		if !ok {
			continue
		}
		if len(views) == at.size {
			return views, strconv.Itoa(i), nil
		}
		views = append(views, view)
	}
	return views, "", nil
}

func asIs[T any](item T) (T, bool) { return item, true }

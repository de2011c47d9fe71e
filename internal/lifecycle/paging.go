package lifecycle

import (
	"cmp"
	"iter"

	"github.com/runtime-os/runtimeos/internal/view"
)

// Paging selects part of a list. Cursor is an earlier page's Next.
type Paging struct {
	Cursor string
	Limit  int
}

const (
	defaultPage = 100
	maxPage     = 1000
	// maxPageBytes ends a page of decisions early when their arguments and results are large.
	maxPageBytes = 16 << 20
)

func (p Paging) size() int { return min(cmp.Or(max(p.Limit, 0), defaultPage), maxPage) }

// paginate fills a page with the rows that show accepts, and gives each row's cursor.
func paginate[R, V any](p Paging, rows iter.Seq[R], show func(R) (item V, cursor string, ok bool)) view.Page[V] {
	page, last := view.Page[V]{Items: []V{}}, ""
	for row := range rows {
		item, cursor, ok := show(row)
		if !ok {
			continue
		}
		if len(page.Items) == p.size() {
			page.Next = last
			break
		}
		page.Items, last = append(page.Items, item), cursor
	}
	return page
}

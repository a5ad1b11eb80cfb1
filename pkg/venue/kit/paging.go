package kit

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/venue"
	"github.com/truefill/truefill/pkg/venue/scan"
)

const (
	// MaxPages bounds one listing. Past it the listing fails, rather than come back short.
	MaxPages = 500
	// ClockMargin is how far past our reading of the venue's clock a query must reach to cover the present.
	ClockMargin = time.Minute
	// settled is how old a span must be before we believe that it had no trades. It is far beyond any reported lag.
	settled = 6 * time.Hour
	// windowPages bounds what is read backwards in one go, so that it fits a rate budget.
	windowPages = 64
)

// Why a listing could not be completed.
var (
	ErrTooLong = fmt.Errorf("%w: it has more than %d pages", venue.ErrTooLong, MaxPages)
	ErrStuck   = errors.New("a full page holds no row to continue from")
)

// Pages reads a listing from the empty cursor until read returns the empty one.
func Pages(read func(cursor string) (next string, err error)) error { return pages(MaxPages, read) }

func pages(limit int, read func(cursor string) (next string, err error)) error {
	cursor := ""
	for range limit {
		next, err := read(cursor)
		switch {
		case err != nil || next == "":
			return err
		case next == cursor:
			return ErrStuck
		}
		cursor = next
	}
	return ErrTooLong
}

// Windows covers since..until with spans of Unix milliseconds, both ends included. It goes
// oldest first, so that a row that changes meanwhile moves into a span yet to be read.
func Windows(since, until time.Time, span time.Duration, read func(start, end int64) error) error {
	length := span.Milliseconds()
	if (until.UnixMilli()-since.UnixMilli())/length >= MaxPages {
		return ErrTooLong
	}
	for start := since.UnixMilli(); start <= until.UnixMilli(); start += length {
		if err := read(start, start+length-1); err != nil {
			return err
		}
	}
	return nil
}

// PastEmpty says where to read on after the span start..end had no more trades, and whether that is worth doing now.
// The span stays put while it covers the present. Then it moves on, but only over time that has settled.
func (c *Core) PastEmpty(start, end int64) (next int64, more bool) {
	now := c.Now()
	if end >= now.Add(ClockMargin).UnixMilli() {
		return start, false
	}
	next = max(start, min(end+1, now.Add(-settled).UnixMilli()))
	return next, next > start
}

// TradePage reads one page of the trades in start..end, newest first. Its Next is the venue's cursor, and empty at the end.
type TradePage func(start, end int64, cursor string) (venue.Trades, error)

// TradesByTime is Reader.Trades for a venue that lists trades only newest first, in windows of at most span,
// which is a day or more. Its cursors are times, so the trades of a cursor's own millisecond come again.
// A window that holds too many is narrowed, and the cursor then carries the width that served.
func (c *Core) TradesByTime(cursor string, since time.Time, span time.Duration, read TradePage) (venue.Trades, error) {
	longest, present := span.Milliseconds(), c.Now().Add(ClockMargin).UnixMilli()
	if since.UnixMilli() <= 0 {
		since = c.Now().Add(-span)
	}
	first, width, err := parseTimeCursor(cursor, since.UnixMilli(), longest)
	if err != nil {
		return venue.Trades{}, err
	}
	// crowd is the oldest time seen in a window that held too many, and fitting is the width to try from there.
	start, crowd, fitting := first, int64(0), width
	for range MaxPages {
		if start == crowd {
			width = fitting
		} else if start < crowd {
			width = min(width, crowd-start)
		}
		end := start + width - 1
		window, err := readWindow(start, end, read)
		switch narrow := width < longest && end < present; {
		case errors.Is(err, ErrTooLong) && width > 1:
			crowd, width = narrowed(start, width, window.Rows)
			fitting = width
		case err != nil:
			return venue.Trades{}, err
		case narrow && len(window.Rows)+len(window.Unreadable) == 0:
			start, width = end+1, min(4*width, longest)
		case narrow:
			next := markRows(first, window.Rows)
			if next <= start {
				next = end + 1
			}
			window.Next, window.More = fmt.Sprintf("%d+%d", next, width+width/2+1), true
			return window, nil
		default:
			next := markRows(first, window.Rows)
			if past, more := c.PastEmpty(start, end); more {
				next, window.More = max(next, past), true
			}
			window.Next = strconv.FormatInt(next, 10)
			return window, nil
		}
	}
	return venue.Trades{}, ErrTooLong
}

func parseTimeCursor(cursor string, since, longest int64) (start, width int64, err error) {
	if cursor == "" {
		return since, longest, nil
	}
	at, hint, _ := strings.Cut(cursor, "+")
	if start, err = strconv.ParseInt(at, 10, 64); err != nil || start < 0 || start >= scan.LastMilli {
		return 0, 0, fmt.Errorf("%q is not a trade cursor of this venue", cursor)
	}
	if width, _ = strconv.ParseInt(hint, 10, 64); width <= 0 || width > longest {
		width = longest
	}
	return start, width, nil
}

// readWindow returns a window's trades once each, oldest first. With ErrTooLong it returns the newest of them.
func readWindow(start, end int64, read TradePage) (window venue.Trades, err error) {
	limit := windowPages
	if start == end { // One millisecond cannot be narrowed.
		limit = MaxPages
	}
	seen := map[[2]string]bool{}
	err = pages(limit, func(cursor string) (string, error) {
		page, err := read(start, end, cursor)
		for _, row := range page.Rows {
			if key := [2]string{row.VenueOrderID, row.Trade.GetTradeId()}; !seen[key] {
				window.Rows, seen[key] = append(window.Rows, row), true
			}
		}
		window.Unreadable = append(window.Unreadable, page.Unreadable...)
		return page.Next, err
	})
	slices.Reverse(window.Rows)
	slices.SortStableFunc(window.Rows, func(a, b venue.TradeRow) int { return int(tradedAt(a) - tradedAt(b)) })
	return window, err
}

func tradedAt(row venue.TradeRow) int64 { return pb.Time(row.Trade.GetVenueTime()).UnixMilli() }

// narrowed returns the oldest time among the newest rows of a window, and guesses from the time that they took up a width that fits.
func narrowed(start, width int64, newest []venue.TradeRow) (oldest, fitting int64) {
	if len(newest) == 0 {
		return start, width / 2
	}
	oldest = tradedAt(newest[0])
	return oldest, max(min(width, tradedAt(newest[len(newest)-1])-oldest)/2, 1)
}

// markRows gives each row its cursor, and returns the time of the last, or from.
func markRows(from int64, rows []venue.TradeRow) int64 {
	for i := range rows {
		from = max(from, tradedAt(rows[i]))
		rows[i].Cursor = strconv.FormatInt(from, 10)
	}
	return from
}

package main

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"
)

var keepQuotes = strings.NewReplacer(`\"`, `"`, `\\`, `\`)

// harmless spells out whatever in users' or venues' text could move a cursor or reorder a line.
func harmless(text string) string {
	quoted := strconv.QuoteToGraphic(text)
	return keepQuotes.Replace(quoted[1 : len(quoted)-1])
}

// say prints one line for people.
func (a *app) say(format string, args ...any) {
	fmt.Fprintln(a.out, harmless(fmt.Sprintf(format, args...)))
}

// table prints aligned columns for people.
func (a *app) table(rows [][]string) {
	w := tabwriter.NewWriter(a.out, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for len(row) > 1 && row[len(row)-1] == "" {
			row = row[:len(row)-1]
		}
		for i, cell := range row {
			row[i] = harmless(cell)
		}
		fmt.Fprintln(w, strings.Join(row, "\t"))
	}
	_ = w.Flush() // The error stays with a.out.
}

// ago says how old a moment is.
func ago(at *timestamppb.Timestamp) string {
	if at == nil {
		return "never"
	}
	return max(0, time.Since(at.AsTime())).Round(time.Second).String() + " ago"
}

var plainWord = regexp.MustCompile(`^[\w./:@+=-]+$`)

// shellWord quotes text, if need be, so that a shell reads it as one word.
func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

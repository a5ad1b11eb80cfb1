package main

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"google.golang.org/protobuf/proto"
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

// accountTable prints a table whose first column is the account, which is left out where there is only one.
func (a *app) accountTable(rows [][]string, withAccount bool) {
	if !withAccount {
		for i := range rows {
			rows[i] = rows[i][1:]
		}
	}
	a.table(rows)
}

// counted writes a number with its noun.
func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// messages is a list for a document.
func messages[M proto.Message](list []M) []message {
	wrapped := make([]message, len(list))
	for i, m := range list {
		wrapped[i] = message{m}
	}
	return wrapped
}

// orNull is a message for a document, or null if there is none.
func orNull(m proto.Message) any {
	if !m.ProtoReflect().IsValid() {
		return nil
	}
	return message{m}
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

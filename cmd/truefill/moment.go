package main

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const day = 24 * time.Hour

var (
	ageInDays = regexp.MustCompile(`^-?(\d{1,4})d$`)
	// writtenTime takes what ISO 8601, SQL clients and date(1) print. The year comes first, as any other order is ambiguous.
	writtenTime = regexp.MustCompile(`^(\d{4})[-/](\d\d?)[-/](\d\d?)(?:(?:t| +)(\d\d?:\d\d)(:\d\d(?:[.,]\d+)?)? *(?:z|([-+]\d\d):?(\d\d)?)?)?( *utc)?$`)
)

// parseMoment reads a time or an age. Empty text is the zero time.
func parseMoment(text string, now time.Time) (time.Time, error) {
	typed, today := strings.ToLower(strings.TrimSpace(text)), now.UTC().Truncate(day)
	if at, named := map[string]time.Time{"": {}, "now": now, "today": today, "yesterday": today.Add(-day)}[typed]; named {
		return at, nil
	}
	// A bare 0 may as well mean the beginning.
	if age, err := time.ParseDuration(typed); err == nil && typed != "0" {
		return now.Add(-age.Abs()), nil
	}
	if m := ageInDays.FindStringSubmatch(typed); m != nil {
		days, _ := strconv.Atoi(m[1])
		return now.Add(-time.Duration(days) * day), nil
	}
	if m := writtenTime.FindStringSubmatch(typed); m != nil {
		whole := fmt.Sprintf("%s-%s-%s %s%s %s%s", m[1], m[2], m[3], cmp.Or(m[4], "00:00"), cmp.Or(m[5], ":00"), cmp.Or(m[6], "+00"), cmp.Or(m[7], "00"))
		// An offset that is followed by UTC must not contradict it.
		if at, err := time.Parse("2006-1-2 15:04:05 -0700", whole); err == nil && (m[8] == "" || at.Format("-0700") == "+0000") {
			return at, nil
		}
	}
	return time.Time{}, fmt.Errorf("%.80q is not a time: write 2026-03-14, '2026-03-14 09:30:00' (UTC), 2026-03-14T09:30:00+01:00, "+
		"today, yesterday or an age such as 15m or 7d", text)
}

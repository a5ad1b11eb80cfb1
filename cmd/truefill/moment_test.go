package main

import (
	"testing"
	"time"
)

func TestMomentsAsPeopleWriteThem(t *testing.T) {
	// The local date is already the 16th.
	now := time.Date(2026, 3, 15, 23, 0, 0, 0, time.UTC).In(time.FixedZone("", 9*3600))
	for want, texts := range map[string][]string{
		"2026-03-14T00:00:00Z": {"2026-03-14", " 2026-3-14 ", "2026/03/14", "2026-03-14 UTC", "Yesterday", "47h"},
		"2026-03-15T00:00:00Z": {"today"},
		"2026-03-08T23:00:00Z": {"7d", "-7d"},
		"2026-03-14T08:30:00Z": {
			"2026-03-14 08:30", "2026-03-14 8:30:00", "2026-03-14t08:30:00z", "2026-03-14 08:30:00 UTC", "2026-03-14 08:30:00 +0000 UTC",
			"2026-03-14T09:30:00+01:00", "2026-03-14 09:30:00+01", "2026-03-14 14:00:00 +0530", "2026-03-14T05:00-03:30",
		},
		"2026-03-14T08:30:00.000123Z": {"2026-03-14 08:30:00.000123", "2026-03-14T08:30:00,000123000+00:00"},
	} {
		for _, text := range texts {
			if got, err := parseMoment(text, now); err != nil || got.UTC().Format(time.RFC3339Nano) != want {
				t.Errorf("%q is %v (%v), want %s", text, got, err, want)
			}
		}
	}
	for _, text := range []string{"0", "03/04/2026", "2026-02-30", "2026-03-14 25:00", "2026-03-14 09:30 CET", "2026-03-14 09:30+01:00 UTC", "2026-03", "09:30", "1773446400"} {
		if got, err := parseMoment(text, now); err == nil {
			t.Errorf("%q was read as %v", text, got)
		}
	}
}

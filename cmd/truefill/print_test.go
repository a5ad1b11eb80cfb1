package main

import (
	"bufio"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/truefill/truefill/pkg/pb"
)

func TestJSONHasEveryFieldAndNullForUnspecified(t *testing.T) {
	data, err := json.Marshal(extended{&pb.Order{
		Key: "SIDE_UNSPECIFIED", Status: pb.Status_PARTIALLY_FILLED, Legs: []*pb.Leg{{Place: &pb.Call{}}}, CreatedAt: pb.At(time.Unix(0, 0)),
	}, document{"repeated": false}})
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		`"key":"SIDE_UNSPECIFIED"`, `"status":"PARTIALLY_FILLED"`, `"side":null`, `"venue_status":null`, `"state":null`,
		`"in_doubt":false`, `"version":0`, `"avg_price":null`, `"repeated":false`, `"created_at":"1970-01-01T00:00:00Z"`,
	} {
		if !strings.Contains(string(data), want) {
			t.Errorf("%s is missing from %s", want, data)
		}
	}
}

func TestPeopleSeeDoubtAndNoControlCharacters(t *testing.T) {
	var out strings.Builder
	a := &app{out: bufio.NewWriter(&out)}
	a.showOrders([]*pb.Order{{
		Key: "a\x1b[2J\n\tb\u202e", InDoubt: true, DoubtReason: "no reply", Stale: true, DisputedSince: pb.At(time.Now()),
		Stream: pb.StreamState_VERIFYING,
	}}, false)
	if err := a.out.Flush(); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{`a\x1b[2J\n\tb\u202e`, "IN DOUBT: no reply; STALE; DISPUTED; FILLS INCOMPLETE", "reconnecting, verifying orders"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("%s is missing from\n%s", want, &out)
		}
	}
}

package pb

import (
	"slices"
	"testing"

	"google.golang.org/protobuf/proto"
)

func encoded(t testing.TB, message proto.Message) []byte {
	t.Helper()
	data, err := proto.Marshal(message)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestUpdatesAreReadWithoutDecodingThem(t *testing.T) {
	order := &Order{OrderId: "a", Status: Status_FILLED, Version: 300, Tags: map[string]string{"k": "v"}}
	last := &Update{LedgerSeq: 27, Index: 1, Events: []*Event{{}}}
	data := encoded(t, &Updates{Updates: []*Update{{LedgerSeq: 27, Events: []*Event{{Version: 999}}, Order: order}, last}})
	each := slices.Collect(EachUpdate(data))
	if got := LastUpdate(data); len(each) != 2 || !proto.Equal(got, last) {
		t.Fatalf("there are %d updates, and the last is %v", len(each), got)
	}
	if id, _ := OrderIn(each[1]); id != nil {
		t.Errorf("account events have the order %q", id)
	}
	id, its := OrderIn(each[0])
	if got := OrderAfter(299, its); string(id) != "a" || !proto.Equal(got, order) {
		t.Errorf("after 299: got %q, %v", id, got)
	}
	if got := OrderAfter(300, its); got != nil {
		t.Errorf("after 300: got %v", got)
	}
	for cut := range len(each[0]) {
		if id, _ := OrderIn(data[:cut]); id != nil || LastUpdate(data[:cut]) != nil {
			t.Errorf("cut at %d: got the order %q", cut, id)
		}
	}
	if page := new(FeedPage); page.UnmarshalVT(data) != nil || len(page.GetUpdates()) != 2 {
		t.Errorf("as a page it is %v", page)
	}
}

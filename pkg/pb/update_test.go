package pb

import (
	"testing"

	"google.golang.org/protobuf/proto"
)

func TestOrderAfterSkipsWhatIsNotNewer(t *testing.T) {
	order := &Order{OrderId: "a", Status: Status_FILLED, Version: 300, Tags: map[string]string{"k": "v"}}
	data, err := (&Update{LedgerSeq: 27, Events: []*Event{{Version: 999}}, Order: order, LedgerIncarnation: "x"}).MarshalVT()
	if err != nil {
		t.Fatal(err)
	}
	if got := OrderAfter(299, data); !proto.Equal(got, order) {
		t.Errorf("after 299: got %v", got)
	}
	if got := OrderAfter(300, data); got != nil {
		t.Errorf("after 300: got %v", got)
	}
	for cut := range len(data) - len("xxx") {
		if got := OrderAfter(0, data[:cut]); got != nil {
			t.Errorf("cut at %d: got %v", cut, got)
		}
	}
}

package projector

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/truefill/truefill/pkg/core/api"
	"github.com/truefill/truefill/pkg/core/codec"
	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/store/bus"
)

var openOrders = flag.Int("open-orders", 5000, "the size of the large snapshot")

// bulky makes an update of about 8 KiB, and six times that as JSON.
func bulky() map[string]string {
	tags := map[string]string{}
	for i := range 16 {
		tags[fmt.Sprint(i)] = strings.Repeat("\x01", 256)
	}
	return tags
}

func TestALargeSnapshotIsOfOneMoment(t *testing.T) {
	r := newFixture(t)
	r.place("mm", *openOrders/1000, 1000, nil)
	r.settle()
	for _, json := range []bool{false, true} {
		began, reader := time.Now(), &reader{fixture: r, strategy: "mm", json: json}
		first := reader.page()
		if first.GetSnapshot().GetComplete() || !first.GetMore() {
			t.Fatal("the snapshot fits one page")
		}
		thief := reader.copy()
		thief.strategy = "other"
		thief.expires("another strategy's snapshot")
		r.place("mm", 1, 10, nil)
		r.settle()

		keys := map[string]int{}
		for _, order := range append(first.GetSnapshot().GetOrders(), reader.snapshot()...) {
			keys[order.GetKey()]++
		}
		t.Logf("%d orders in %s (JSON: %t)", len(keys), time.Since(began), json)
		for _, update := range reader.drain() {
			keys[update.GetOrder().GetKey()]++
		}
		for i := range r.orders {
			if n := keys[fmt.Sprint(i)]; n != 1 {
				t.Fatalf("order %d came %d times", i, n)
			}
		}
	}
	cutShort := &reader{fixture: r}
	cutShort.page()
	r.restart()
	cutShort.expires("a snapshot that a restart cut short")
}

func TestASlowReaderMissesNothingAndHoldsUpNobody(t *testing.T) {
	r := newFixture(t)
	slow, quick := r.reader("mm"), r.reader("")
	const perRecord = 150 // More than a page.
	records := tailBytes/(perRecord*8<<10) + 3
	for range records {
		r.place("mm", 1, perRecord, bulky())
		quick.gets(r.orders-perRecord, perRecord)
	}
	asJSON := slow.copy()
	asJSON.json = true
	if got := asJSON.page().GetUpdates(); len(got) == 0 || got[0].GetOrder().GetKey() != "0" {
		t.Fatalf("the first JSON page has %d updates", len(got))
	}
	slow.gets(0, r.orders)
}

func TestCursorsOutliveEveryStoreButTheLedger(t *testing.T) {
	r := newFixture(t)
	r.place("mm", 2, 3, nil)
	r.settle()
	saved := r.reader("mm")
	r.place("mm", 20, 3, nil)
	r.restart()
	saved.copy().gets(6, 60)

	r.stop()
	r.must(os.RemoveAll(r.dir))
	r.must(r.conn.JS.DeleteStream(t.Context(), "ORDERS_a"))
	r.start()
	r.restart()
	saved.cursor += "\r\n"
	saved.gets(6, 60)
}

func TestExpiry(t *testing.T) {
	r := newFixture(t)
	r.keepOnly(10)
	busy, whole, quiet := r.reader("mm"), r.reader(""), r.reader("rebalancer")
	r.place("mm", 30, 1, nil)
	r.settle()
	edge := r.reader("mm")
	r.place("mm", 9, 1, nil)
	r.place("rebalancer", 1, 1, nil)
	r.restart()
	busy.expires("a cursor whose updates have been dropped")
	whole.expires("a cursor whose updates have been dropped")
	edge.copy().gets(30, 9)
	quiet.gets(39, 1)

	r.place("mm", 1, 1, nil)
	r.settle()
	edge.expires("a cursor that lacks one update")

	good := quiet.cursor
	for _, quiet.cursor = range []string{"7", " ", good[1:], good + "A", good[:14] + "B" + good[15:], strings.Repeat("A", 100_000)} {
		quiet.expires("a malformed cursor")
	}
	other := startFixture(t)
	other.place("rebalancer", 3, 1, nil)
	other.settle()
	quiet.cursor = other.reader("rebalancer").cursor
	quiet.expires("another ledger's cursor")
}

func TestARestoredLedgerUndoesLaterCursors(t *testing.T) {
	r := newFixture(t)
	r.place("mm", 2, 1, nil)
	r.settle()
	before, backedUp := r.reader("mm"), r.end
	r.place("mm", 2, 1, nil)
	r.settle()
	undone := r.reader("mm")

	// The copy keeps the stream's incarnation, as one of the disk would, and grows past the old end unseen.
	r.stop()
	var records []*pb.Record
	for seq := range backedUp.GetSeq() {
		record, _, err := recordAt(t.Context(), r.ledger, seq+1)
		r.must(err)
		records = append(records, codec.Record.Message(record))
	}
	r.must(r.conn.JS.DeleteStream(t.Context(), r.ledger.Name))
	_, err := r.conn.JS.CreateStream(t.Context(), r.ledger.JS.CachedInfo().Config)
	r.must(err)
	r.openLedger()
	for _, record := range records {
		r.end, err = r.ledger.Append(t.Context(), record, r.end)
		r.must(err)
	}
	r.place("mm", 5, 1, nil)
	r.start()
	undone.expires("a cursor whose sequence has been used again")
	r.restart()
	undone.expires("a cursor whose sequence has been used again")
	before.gets(4, 5)

	undone.cursor = cursor{Seq: 99, Read: wholeRecord, Hash: [12]byte{1}}.String()
	undone.expires("a cursor beyond the end")
}

func TestAStrategySeesOnlyWhatIsItsOwn(t *testing.T) {
	r := newFixture(t)
	mine, all := r.reader("mine"), r.reader("")
	subscription, err := r.conn.NATS.SubscribeSync(bus.FeedSubject("a", "mine", "*"))
	r.must(err)
	of := func(strategy string) []*pb.Event {
		return []*pb.Event{
			r.accepted(strategy, nil),
			{Kind: &pb.Event_Refused{Refused: &pb.Refused{Intent: &pb.Intent{Strategy: strategy}}}},
			{Kind: &pb.Event_Refused{Refused: &pb.Refused{Amendment: &pb.Amendment{Order: &pb.OrderRef{Strategy: strategy}}}}},
			{Kind: &pb.Event_Halted{Halted: &pb.Halt{Strategy: strategy}}},
			{Kind: &pb.Event_Resumed{Resumed: &pb.Halt{Strategy: strategy}}},
			{Kind: &pb.Event_Halted{Halted: &pb.Halt{Strategy: strategy}}},
			{Kind: &pb.Event_CanceledAll{CanceledAll: &pb.CanceledAll{Strategy: strategy}}},
			{Kind: &pb.Event_Guarded{Guarded: &pb.Guard{Strategy: strategy, TimeoutMs: 500}}},
		}
	}
	r.write(slices.Concat(of("secret"), of("mine"), []*pb.Event{
		{Kind: &pb.Event_Halted{Halted: &pb.Halt{Reason: "for all"}}},
		{Kind: &pb.Event_Parked{Parked: &pb.Parked{Problem: "secret"}}},
		{Kind: &pb.Event_Anomaly{Anomaly: &pb.Anomaly{Raw: "secret"}}},
		{Kind: &pb.Event_CanceledAll{CanceledAll: &pb.CanceledAll{Symbol: "secret"}}},
		{Kind: &pb.Event_Refused{Refused: &pb.Refused{Intent: &pb.Intent{Strategy: "*", Key: "secret"}}}},
		{Kind: &pb.Event_StreamChanged{StreamChanged: &pb.StreamChanged{State: pb.StreamState_VERIFYING, Reason: "secret"}}},
		{Kind: &pb.Event_Verified{Verified: &pb.Verification{Unverified: []string{"secret"}, Problems: []string{"secret"}}}},
		{Kind: &pb.Event_Quoted{Quoted: &pb.Quotes{BySymbol: map[string]*pb.Quote{"secret": {}}}}},
	})...)
	r.place("secret", 1, 1, nil)

	kinds := func(updates []*pb.Update) (names []string) {
		for _, update := range updates {
			for _, e := range update.GetEvents() {
				names = append(names, e.KindName())
			}
		}
		return names
	}
	const own = "accepted refused refused halted resumed halted canceled_all guarded"
	for _, source := range []string{"memory", "ORDERS"} {
		updates := mine.copy().drain()
		if got := strings.Join(kinds(updates), " "); got != own+" halted" || strings.Contains(fmt.Sprint(updates), "secret") {
			t.Errorf("from %s the strategy got %s: %v", source, got, updates)
		}
		if got := kinds(all.copy().drain()); len(got) != 8+8+6+1 {
			t.Errorf("from %s the operator got %s", source, got)
		}
		r.restart()
	}
	first := (&reader{fixture: r, strategy: "mine"}).page()
	if len(first.GetSnapshot().GetOrders()) != 1 || len(first.GetSnapshot().GetPositions()) != 1 || len(first.GetHealth().GetHalts()) != 2 ||
		first.GetHealth().GetStream() != pb.StreamState_VERIFYING || strings.Contains(first.String(), "secret") {
		t.Errorf("the strategy's snapshot is %v", first)
	}

	var published []*pb.Update
	for message, err := subscription.NextMsg(0); err == nil; message, err = subscription.NextMsg(0) {
		stored := &pb.Updates{}
		r.must(stored.UnmarshalVT(message.Data))
		published = append(published, stored.GetUpdates()...)
	}
	if got := strings.Join(kinds(published), " "); got != own || strings.Contains(fmt.Sprint(published), "secret") {
		t.Errorf("the strategy's subject got %v", published)
	}

	answer, err := r.conn.NATS.Request(api.Feed.Subject("a", "mine"), []byte(`{"strategy": "secret"}`), patience)
	if r.must(err); !strings.Contains(string(answer.Data), pb.CodeForbidden) {
		t.Errorf("asking for another's feed got %s", answer.Data)
	}
}

func TestHealthHasTheLossLimitsThatStopItsReader(t *testing.T) {
	r := newFixture(t)
	stop := func(strategy, liftedBy string) *pb.Event {
		return &pb.Event{Kind: &pb.Event_LossStopChanged{LossStopChanged: &pb.LossStop{Strategy: strategy, Asset: "USDT", Limit: "5", Loss: "7", LiftedBy: liftedBy}}}
	}
	all := r.reader("")
	r.write(stop("", ""), stop("mine", ""), stop("other", ""), stop("resumed", "resume"))
	all.drain()
	const reached = " has reached its daily loss limit of 5 USDT;"
	for strategy, want := range map[string]string{"resumed": "account a;", "mine": "account a;strategy mine;", "": "account a;strategy mine;strategy other;"} {
		got := ""
		for _, halt := range (&reader{fixture: r, strategy: strategy}).page().GetHealth().GetHalts() {
			got += halt.GetReason() + ";"
		}
		if got != strings.ReplaceAll(want, ";", reached) {
			t.Errorf("reader %q is told: %s", strategy, got)
		}
	}
}

func TestAHugeRecordOfOneOrderFitsJSONPages(t *testing.T) {
	r := newFixture(t)
	reader := r.reader("mm")
	reader.json = true
	events := []*pb.Event{r.accepted("mm", nil)}
	for i := range uint32(400) {
		events = append(events, &pb.Event{OrderId: events[0].GetOrderId(), Version: i + 2, Status: pb.Status_PENDING_NEW, Kind: &pb.Event_Anomaly{
			Anomaly: &pb.Anomaly{Raw: strings.Repeat("\x01", 1000)},
		}})
	}
	r.write(events...)
	version := uint32(0)
	for _, update := range reader.drain() {
		for _, e := range update.GetEvents() {
			if version++; e.GetVersion() != version {
				t.Fatalf("event %d came in place of %d", e.GetVersion(), version)
			}
		}
	}
	if int(version) != len(events) {
		t.Errorf("got %d events", version)
	}
}

func TestWaitingPollsAreBounded(t *testing.T) {
	r := newFixture(t)
	greedy, other := r.reader("greedy"), r.reader("other")
	inbox := nats.NewInbox()
	answers, err := r.conn.NATS.SubscribeSync(inbox)
	r.must(err)
	request, _ := (&pb.FeedRequest{Cursor: greedy.cursor}).MarshalVT()
	for range 2 * maxPollsOfReader {
		r.must(r.conn.NATS.PublishRequest(api.Feed.Subject("a", "greedy"), inbox, request))
	}
	r.place("other", 1, 1, nil)
	other.gets(0, 1)
	codes := map[string]int{}
	for range 2 * maxPollsOfReader {
		message, err := answers.NextMsg(patience)
		r.must(err)
		page := &pb.FeedPage{}
		r.must(page.UnmarshalVT(message.Data))
		codes[page.GetError().GetCode()]++
	}
	if codes[""] < maxPollsOfReader || codes[pb.CodeOverloaded] == 0 {
		t.Errorf("the answers were %v", codes)
	}
	greedy.page()
}

func TestHealthSaysWhenTheFeedTrails(t *testing.T) {
	r := newFixture(t)
	w := &worker{conn: r.conn, path: filepath.Join(t.TempDir(), "a")}
	w.settings.Name = "a"
	stuck, err := w.newFeedServer(t.Context(), r.ledger, bus.Stream{}, 0)
	r.must(err)
	go stuck.takePulse(t.Context())
	r.place("mm", 2, 1, nil)
	r.eventually("it says so", func() bool {
		return slices.Contains(stuck.health("mm").GetReasons(), "the feed trails the ledger by 3 records")
	})
	if reasons := r.reader("mm").page().GetHealth().GetReasons(); strings.Contains(fmt.Sprint(reasons), "trails") {
		t.Errorf("a feed that keeps up says %q", reasons)
	}
}

func TestActivityNeverHidesNews(t *testing.T) {
	r := newFixture(t)
	random := rand.New(rand.NewPCG(1, 2))
	a, news := &activity{Spans: map[audience][]span{}, Through: r.ledger.Start()}, map[uint64]audience{}
	const records = 5000
	for seq := uint64(2); seq <= records; seq += 1 + random.Uint64N(20) {
		news[seq] = []audience{"x", "x", "x", "y", operators, everyone, nobody}[random.IntN(7)]
		a.note(news[seq], seq)
	}
	for _, reader := range []audience{"x", "y", "z", operators} {
		for seq, first := uint64(records), uint64(1<<63); seq > 0; seq-- {
			if to, ok := news[seq]; ok && to.includes(reader) {
				first = seq
			}
			if next := a.next(reader, seq); next < seq || (first <= records && next > first) {
				t.Fatalf("from %d, reader %s skips to %d, past %d", seq, reader, next, first)
			}
		}
	}

	path := filepath.Join(t.TempDir(), "activity")
	a.Through = r.end
	r.must(a.save(path))
	file, err := os.ReadFile(path)
	r.must(err)
	for text, kept := range map[string]bool{string(file): true, strings.Replace(string(file), `"x"`, `"w"`, 1): false, "": false} {
		r.must(os.WriteFile(path, []byte(text), 0o600))
		loaded, err := loadActivity(t.Context(), path, r.ledger, r.end)
		if r.must(err); (len(loaded.Spans) > 0) != kept {
			t.Errorf("%.40q gave %d audiences", text, len(loaded.Spans))
		}
	}
}

func FuzzCursor(f *testing.F) {
	f.Add(uint64(7), uint32(2), uint8(3), byte('B'))
	f.Fuzz(func(t *testing.T, seq uint64, read uint32, at uint8, typo byte) {
		want := cursor{Seq: seq, Read: read}
		text := []byte(want.String())
		i := int(at) % len(text)
		whole := text[i] == typo
		text[i] = typo
		if got, ok := parseCursor(string(text)); ok != whole || (ok && got != want) {
			t.Errorf("%q was read as %v, %t", text, got, ok)
		}
	})
}

func TestABurstSharesAMessageAndResumesFromWithin(t *testing.T) {
	r := newFixture(t)
	mine, all := r.reader("mine"), r.reader("")
	subscription, err := r.conn.NATS.SubscribeSync(bus.FeedSubject("a", "*", "*"))
	r.must(err)
	var events []*pb.Event
	for i := range 20 {
		if events = append(events, r.accepted("mine", nil), r.accepted("", nil)); i < 2 {
			events = append(events, r.accepted("secret", nil))
		}
	}
	r.write(events...)
	r.settle()
	r.must(r.conn.NATS.Flush())
	var subjects []string
	for message, err := subscription.NextMsg(0); err == nil; message, err = subscription.NextMsg(0) {
		subjects = append(subjects, strings.TrimPrefix(message.Subject, "orders.a."))
	}
	if got := strings.Join(subjects, " "); got != "_._ mine._ secret.secret-order-3 secret.secret-order-6" {
		t.Errorf("the subjects are %s", got)
	}

	within, lacking := mine.copy(), all.copy()
	within.cursor, lacking.cursor = after(r.end).having(20+15).String(), after(r.end).having(19).String()
	r.place("other", 1, 1, nil)
	for _, source := range []string{"memory", "ORDERS"} {
		for reader, want := range map[*reader]int{mine: 20, within: 5, all: 43, lacking: 24} {
			if got := reader.copy().drain(); len(got) != want || (reader.strategy != "" && got[want-1].GetIndex() != 39) {
				t.Errorf("from %s the reader of %q got %d updates, want %d", source, reader.strategy, len(got), want)
			}
		}
		r.restart()
	}
	r.keepOnly(4) // That drops the first burst.
	lacking.expires("a cursor that lacks the end of a burst")
	if got := within.drain(); len(got) != 5 {
		t.Errorf("from within the oldest message the reader got %d updates", len(got))
	}
}

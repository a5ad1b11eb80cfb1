package sim

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/gorilla/websocket"

	"github.com/truefill/truefill/pkg/sim/exchange"
)

const childDir = "TRUEFILL_TEST_SIM_DIR"

func serveUntilKilled(dir string) {
	fmt.Println(must(Start(Options{Dir: dir})).URL())
	_, _ = io.Copy(io.Discard, os.Stdin) // It ends if the test dies first.
	os.Exit(1)
}

func errorOf[T any](_ T, err error) error { return err }

func expectError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error with %q", err, want)
	}
}

func TestAllThatWasAnsweredSurvivesAKill(t *testing.T) {
	isolateCache(t)
	dir := t.TempDir()
	child := exec.CommandContext(t.Context(), must(os.Executable()))
	child.Env = append(os.Environ(), childDir+"="+dir)
	must(child.StdinPipe())
	output := bufio.NewReader(must(child.StdoutPipe()))
	must(0, child.Start())
	url := strings.TrimSpace(must(output.ReadString('\n')))
	v := connect(t, url)
	expectError(t, errorOf(Start(Options{Dir: dir})), "another simulator is using")

	v.rest("POST order", resting+"a")
	v.fill("a", "0.3")
	v.fill("a", "0.4")
	must(v.Bust(t.Context(), BustRequest{Ref: Ref{Order: "a"}}))
	before := must(v.Orders(t.Context()))
	v.fault(Fault{Name: "mute-stream"})
	s := v.socket()
	const burst = 300
	for range burst {
		s.send("order.place", v.signed(taking+"b"))
	}
	for range burst {
		v.expect(s.read().at("status"), "FILLED")
	}
	must(0, child.Process.Kill())
	_ = child.Wait()
	if _, err := CredentialsFor(url); !errors.Is(err, ErrNotRunning) {
		t.Errorf("a killed simulator's credentials: %v", err)
	}

	credentials := v.credentials
	v, _ = start(t, Options{Dir: dir})
	after := must(v.Orders(t.Context()))
	if len(after) != 1+burst || !reflect.DeepEqual(after[:1], before) || v.credentials != credentials {
		t.Fatalf("%d orders came back, starting %v; want %d, starting %v, and the same credentials", len(after), after[:min(1, len(after))], 1+burst, before)
	}
	v.expect(must(v.Balances(t.Context()))[:2], "[{BTC 10000000000299.9997 0} {USDT 9999981941000 41300}]")
	v.expect(v.stats().Faults, "[]")
	v.expect(v.rest("POST order", resting+"a").at("msg"), "Duplicate order sent.")
	next := v.rest("POST order", taking+"c")
	v.expect(next.at("orderId")+" "+next.at("fills.0.tradeId"), "302 303")
}

func TestNothingIsAnsweredThatCannotBeKept(t *testing.T) {
	v, server := start(t, Options{Dir: t.TempDir()})
	s := v.subscriber()
	must(0, server.sites[0].journal.Close())
	must(0, s.WriteMessage(websocket.TextMessage, frame("order.place", v.signed(taking+"a"))))
	v.expect(s.read().status, "0")
	expectError(t, server.Close(), "write the simulator's journal")
}

func TestStartRefusals(t *testing.T) {
	dir := t.TempDir()
	v, server := start(t, Options{Dir: dir, ExtraSymbols: 1})
	address := strings.TrimPrefix(server.URL(), "http://")
	expectError(t, errorOf(Start(Options{Listen: address})), address)
	expectError(t, errorOf(Start(Options{Listen: ":0"})), "only on a loopback address")
	expectError(t, errorOf(Start(Options{Listen: "0.0.0.0:0"})), "only on a loopback address")
	expectError(t, errorOf(Start(Options{Credentials: Credentials{APIKey: "a"}})), "lack a key")
	must(v.Place(t.Context(), PlaceRequest{Symbol: "X001-USDT", Side: "buy", Qty: "1"}))
	must(0, server.Close())
	expectError(t, errorOf(Start(Options{Dir: dir})), "X001-USDT")
	if _, err := v.Stats(t.Context()); !errors.Is(err, ErrNotRunning) {
		t.Errorf("after Close: %v", err)
	}
}

func TestControlRefusals(t *testing.T) {
	v, server := start(t, Options{})
	v.rest("POST order", resting+"a")
	ctx, a := t.Context(), Ref{Order: "a"}
	for want, err := range map[string]error{
		"control token":           errorOf(must(NewClient(server.URL(), "wrong")).Orders(ctx)),
		"lose-replies, lose-requ": v.Fault(ctx, Fault{Name: "gremlins"}),
		`no order "b"`:            errorOf(v.Fill(ctx, FillRequest{Ref: Ref{Order: "b"}})),
		"qty must be above 0":     errorOf(v.Fill(ctx, FillRequest{Ref: a, Qty: "0"})),
		"only 1 of order a":       errorOf(v.Fill(ctx, FillRequest{Ref: a, Qty: "2"})),
		"worse than":              errorOf(v.Fill(ctx, FillRequest{Ref: a, Price: "59001"})),
		"has no trade":            errorOf(v.Bust(ctx, BustRequest{Ref: a})),
		"multiple of 0.01":        errorOf(v.Place(ctx, PlaceRequest{Symbol: "BTC-USDT", Side: "buy", Qty: "1", Price: "100.001"})),
		"buy or sell":             errorOf(v.Place(ctx, PlaceRequest{Symbol: "BTC-USDT", Side: "long", Qty: "1"})),
		"look like BTC-USDT":      errorOf(v.Place(ctx, PlaceRequest{Symbol: "BTCUSDT", Side: "buy", Qty: "1"})),
	} {
		expectError(t, err, want)
	}
	v.expect(v.record(), untouched)
}

func TestOrdersArePaged(t *testing.T) {
	v, server := start(t, Options{})
	const count = 2*ordersPage + 1
	server.sites[0].Do(func(x *exchange.Exchange) {
		for n := range count {
			must(x.Place(x.Markets()[n%3], exchange.NewOrder{ClientID: fmt.Sprint(n), Terms: exchange.Terms{Type: exchange.MarketOrder, Qty: exchange.Unit}}))
		}
	})
	orders := must(v.Orders(t.Context()))
	v.expect(len(orders), fmt.Sprint(count))
	for n, o := range orders {
		v.expect(o.ClientOrderID, fmt.Sprint(n))
	}
}

func TestDemoMovesTheMarket(t *testing.T) {
	v, _ := start(t, Options{Demo: true})
	v.eventually(func() bool {
		return v.unsigned("GET ticker/price", "symbol=BTCUSDT", "").at("price") != "60000.00000000"
	})
}

func TestCredentialsArePrivateAndShared(t *testing.T) {
	v, server := start(t, Options{})
	dir := filepath.Join(t.TempDir(), "new")
	var racers sync.WaitGroup
	all := make([]Credentials, 8)
	for i := range all {
		racers.Go(func() { all[i] = must(LoadOrCreateCredentials(dir)) })
	}
	racers.Wait()
	for _, c := range all {
		v.expect(c == all[0], "true")
	}
	published := must(publishedPath(server.URL()[strings.LastIndex(server.URL(), ":")+1:]))
	for _, path := range []string{published, filepath.Join(dir, credentialsFile)} {
		v.expect(must(os.Stat(path)).Mode().Perm(), "-rw-------")
		v.expect(must(os.Stat(filepath.Dir(path))).Mode().Perm(), "-rwx------")
	}
	expectError(t, errorOf(CredentialsFor("http://exchange.invalid:1")), "loopback")
	must(0, server.Close())
	v.expect(must(os.ReadDir(filepath.Dir(published))), "[]")
}

func TestDocsListEveryFault(t *testing.T) {
	page := string(must(os.ReadFile("../../docs/simulator.md")))
	for _, f := range Faults() {
		if row := fmt.Sprintf("| `%s` | %s |", f.Name, f.Description); !strings.Contains(page, row) {
			t.Errorf("docs/simulator.md lacks %s", row)
		}
	}
}

package books

import (
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"math/big"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	truefill "github.com/truefill/truefill/clients/go"
	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/pb/pbjson"
	"github.com/truefill/truefill/pkg/store/datadir"
	"github.com/truefill/truefill/test/harness"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed")
	seeds     = flag.Uint64("seeds", 1, "how many seeds to run")
	steps     = flag.Int("steps", 60, "how many things happen to each account")
	patience  = flag.Duration("patience", harness.Patience, "how long the figures get to agree")
)

// sheet holds figures by "account/strategy/symbol". A sum has * in place of what it is over.
type sheet map[string]figures

func (s sheet) add(key string, more figures) {
	if s[key] == nil {
		s[key] = slices.Clone(more)
		return
	}
	for i := range more {
		s[key][i] = sum(s[key][i], more[i])
	}
}

func (s sheet) only(pattern string) sheet {
	kept, wanted := maps.Clone(s), regexp.MustCompile("^"+pattern+"$")
	maps.DeleteFunc(kept, func(key string, _ figures) bool { return !wanted.MatchString(key) })
	return kept
}

// The keys of positions, of each account's strategies, of accounts, and of all sums of profit.
const positionKeys, strategyKeys, accountKeys, profitKeys = `\w+/\w*/[A-Z-]+`, `\w+/\w*/\*`, `\w+/\*/\*`, `.*/\*`

func expected(t *testing.T, traders []*trader) sheet {
	want := sheet{}
	for _, tr := range traders {
		rec := tr.read(t)
		for symbol, holders := range reckon(rec) {
			for strategy, p := range holders {
				all := p.at(number(rec.symbol(symbol).Mark))
				want[tr.account+"/"+strategy+"/"+symbol] = all
				for _, key := range []string{tr.account + "/" + strategy, tr.account + "/*", "*/" + strategy, "*/*"} {
					want.add(key+"/*", all[:len(profitColumns)])
				}
			}
		}
	}
	return want
}

// tolerance allows for shares of money, which are cut at 8 places, and for the floats of the metrics.
var tolerance = big.NewRat(1, 1e6)

// differences takes a row that one side lacks for zeros. An unknown figure equals nothing.
func differences(got, want sheet) (found []string) {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(got)), maps.Keys(want))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		for i := range max(len(got[key]), len(want[key])) {
			ours, theirs := got.cell(key, i), want.cell(key, i)
			if ours == nil {
				found = append(found, fmt.Sprintf("%s has no %s", key, positionColumns[i]))
			} else if abs(sum(ours, neg(theirs))).Cmp(tolerance) > 0 {
				found = append(found, fmt.Sprintf("%s has %s %s, want %s", key, positionColumns[i], ours.FloatString(8), theirs.FloatString(8)))
			}
		}
	}
	return found
}

func (s sheet) cell(key string, i int) *big.Rat {
	if s[key] == nil {
		return new(big.Rat)
	}
	return s[key][i]
}

type row = map[string]any

func text(r row, name string) string {
	value, _ := r[name].(string)
	return value
}

func figuresOf(r row, columns []string) (all figures) {
	for _, column := range columns {
		all = append(all, number(text(r, column)))
	}
	return all
}

func positionsIn(document []byte) (sheet, error) {
	var reply struct{ Positions []row }
	got, err := sheet{}, json.Unmarshal(document, &reply)
	for _, r := range reply.Positions {
		got[text(r, "account")+"/"+text(r, "strategy")+"/"+text(r, "symbol")] = figuresOf(r, positionColumns)
	}
	return got, err
}

func profitIn(document []byte) (sheet, error) {
	type line struct {
		Account, Strategy string
		Total             row
	}
	var reply struct {
		Firm                 line
		Accounts, Strategies []line
		Each                 []line `json:"account_strategies"`
	}
	err := json.Unmarshal(document, &reply)
	got := sheet{"*/*/*": figuresOf(reply.Firm.Total, profitColumns)}
	for _, l := range reply.Accounts {
		got[l.Account+"/*/*"] = figuresOf(l.Total, profitColumns)
	}
	for _, l := range slices.Concat(reply.Strategies, reply.Each) {
		got[cmp.Or(l.Account, "*")+"/"+l.Strategy+"/*"] = figuresOf(l.Total, profitColumns)
	}
	return got, err
}

// observer reads the same figures through each interface.
type observer struct {
	*harness.Folder
	t      *testing.T
	client *truefill.Client
}

func asJSON(reply proto.Message, err error, read func([]byte) (sheet, error)) (sheet, error) {
	if err != nil {
		return nil, err
	}
	document, err := pbjson.Marshal(reply)
	if err != nil {
		return nil, err
	}
	return read(document)
}

func (o observer) apiPositions() (sheet, error) {
	all := &pb.PositionsReply{}
	for _, account := range o.client.Accounts() {
		reply, err := o.client.Positions(o.t.Context(), &pb.AccountQuery{Account: account})
		if err != nil {
			return nil, err
		}
		all.Positions = append(all.Positions, reply.GetPositions()...)
	}
	return asJSON(all, nil, positionsIn)
}

func (o observer) apiProfit() (sheet, error) {
	reply, err := o.client.Profit(o.t.Context(), &pb.AccountQuery{})
	return asJSON(reply, err, profitIn)
}

func (o observer) sql(view, symbol string, columns []string) (sheet, error) {
	result := o.Run("sql", fmt.Sprintf("SELECT concat(account, '/', strategy, '/', %s), %s FROM %s", symbol, strings.Join(columns, ", "), view))
	if result.Exit != 0 {
		return nil, errors.New(result.String())
	}
	got := sheet{}
	for line := range strings.Lines(result.Stdout) {
		cells := strings.Fields(line)
		for _, cell := range cells[1:] {
			got[cells[0]] = append(got[cells[0]], number(cell))
		}
	}
	return got, nil
}

var (
	profitSeries = regexp.MustCompile(`(?m)^truefill_(?:strategy_)?profit\{(.*period="total".*)\} (\S+)$`)
	label        = regexp.MustCompile(`(\w+)="(\w*)"`)
	gaugeFigures = []string{"realized", "unrealized", "funding", "adjustments", "fees", "net"}
)

func (o observer) metrics() (sheet, error) {
	instance := must(o.Dir.Instance())(o.t)
	response, err := http.Get(instance.URL(instance.Metrics[datadir.FSM]) + "/metrics")
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	page, err := io.ReadAll(response.Body)
	got := sheet{}
	for _, series := range profitSeries.FindAllStringSubmatch(string(page), -1) {
		labels := map[string]string{"strategy": "*"}
		for _, pair := range label.FindAllStringSubmatch(series[1], -1) {
			labels[pair[1]] = pair[2]
		}
		key := labels["account"] + "/" + labels["strategy"] + "/*"
		if got[key] == nil {
			got[key] = make(figures, len(gaugeFigures))
		}
		got[key][slices.Index(gaugeFigures, labels["figure"])] = number(series[2])
	}
	return got, err
}

// awaitAgreement gives the reconciler, the marks and ClickHouse the time to catch up with the venue.
func (o observer) awaitAgreement(want sheet) {
	o.t.Helper()
	for _, source := range []struct {
		name, keys string
		read       func() (sheet, error)
	}{
		{"the API's positions", positionKeys, o.apiPositions},
		{"the API's profit", profitKeys, o.apiProfit},
		{"truefill positions", positionKeys, func() (sheet, error) { return positionsIn([]byte(o.Run("positions --json").Stdout)) }},
		{"truefill profit", profitKeys, func() (sheet, error) { return profitIn([]byte(o.Run("profit --json").Stdout)) }},
		{"the metrics", "(" + strategyKeys + "|" + accountKeys + ")", o.metrics},
		{"the view positions", positionKeys, func() (sheet, error) { return o.sql("positions", "symbol", positionColumns) }},
		{"the view profit", strategyKeys, func() (sheet, error) { return o.sql("profit", "'*'", profitColumns) }},
	} {
		o.await(source.name, source.read, want.only(source.keys))
	}
}

func (o observer) await(name string, read func() (sheet, error), want sheet) {
	o.t.Helper()
	harness.Within(o.t, *patience, func() error {
		got, err := read()
		if found := differences(got, want); err == nil && len(found) > 0 {
			err = errors.New(strings.Join(found[:min(len(found), 12)], "\n"))
		}
		if err != nil {
			return fmt.Errorf("%s and the simulator's record disagree:\n%w", name, err)
		}
		return nil
	})
}

func TestEveryInterfaceAgreesWithTheVenuesRecord(t *testing.T) {
	t.Parallel()
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { agree(t, seed) })
	}
}

func agree(t *testing.T, seed uint64) {
	f, config := harness.New(t), "accounts:\n"
	var traders []*trader
	for _, name := range []string{"binance", "bybit", "okx"} {
		venue, account := startVenue(t, name)
		traders = append(traders, newTrader(t, name, venue, seed))
		// Only a strategy that the configuration names has metrics. A bust shows after a lag allowance.
		config += fmt.Sprintf("  - {%s, lag_allowance: 2s, strategy_limits: {%s: {open_orders: 9}}}\n", account, strings.Join(strategies, ": {open_orders: 9}, "))
	}
	f.Configure("%s", config)
	up := f.Up()
	for half := range 2 {
		o := observer{f, t, connect(t, f)}
		for _, tr := range traders {
			tr.play(t, o.client, *steps/2)
		}
		if half == 0 {
			o.awaitAgreement(expected(t, traders))
			up.Kill()
			for _, tr := range traders {
				tr.whileDown(t)
			}
			f.Up()
			continue
		}
		o.await("the API's positions", o.apiPositions, expected(t, traders).only(positionKeys))
		for _, tr := range traders { // Fees keep the worth that they had.
			ok(t, tr.venue.MovePrice(t.Context(), feeSymbol, "900"))
		}
		o.awaitAgreement(expected(t, traders))
	}
	if *seeds > 1 { // It takes longer than all the rest.
		f.Run("verify").Exits(0)
	}
	did := map[string]int{}
	for _, tr := range traders {
		for what, count := range tr.did {
			did[what] += count
		}
	}
	t.Log(did)
	if seed == 1 && len(did) < len(happenings) {
		t.Errorf("the default seed must have each of %q", happenings)
	}
}

package release

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/truefill/truefill/test/harness"
)

var accounts = []string{"sim", "sim-bybit", "sim-okx"}

// questions must get the same answers from a release and from today's build.
var questions = []string{"order list --json", "positions --json", "access list --json"}

// spotGaps takes out the figures that the first release left empty on spot.
var spotGaps = strings.NewReplacer(`"entry_price": "",`, "", `"realized_pnl": "",`, "")

var queries = []string{
	"SELECT account, key, status, qty, executed_qty, avg_price FROM orders ORDER BY account, order_id",
	"SELECT account, order_id, trade_id, qty, price, fee, fee_asset FROM fills ORDER BY account, order_id, trade_id",
	"SELECT account, ifNull(strategy, '') AS owner, symbol, qty FROM positions ORDER BY account, owner, symbol",
	"SELECT account, symbol, sum(funding) FROM perpetuals GROUP BY account, symbol ORDER BY account, symbol",
}

// history is what a release did in a data folder, and what it then said.
type history struct {
	*harness.Folder
	backup, credential string
	answers, rows      map[string]string
	// events are each account's in the backup.
	events map[string]string
}

const buy = "order place --strategy mm --symbol BTC-USDT --side buy --qty 1 --json --key "

// trade has the release trade on every venue and take a backup, and then ends it. The folder is left to today's build.
func (r release) trade(t *testing.T, end func(*harness.Process)) history {
	h := history{Folder: harness.New(t), answers: map[string]string{}, rows: map[string]string{}, events: map[string]string{}}
	h.backup, h.credential = filepath.Join(t.TempDir(), "ledger.tfb"), filepath.Join(t.TempDir(), "mm.json")
	today := h.Program
	h.Program = r.program
	up := h.Up("--all-venues")
	for _, account := range accounts {
		h.tradeOn(account)
	}
	h.Run("access create mm --role strategy --out", h.credential).Exits(0)
	h.Run("halt --strategy paused --reason kept").Exits(0)
	h.AwaitRows("SELECT count(), countIf(executed_qty > 0), countIf(status = 'CANCELED') FROM orders", "16\t13\t3")
	h.AwaitRows("SELECT count() FROM cash_entries", "2")
	h.AwaitSafe()
	harness.Eventually(t, func() error {
		if list := h.Run("order list --json").Exits(0).Stdout; strings.Contains(list, `"due_at"`) {
			return fmt.Errorf("REST is ahead of the stream, so an order will change again: %s", list)
		}
		return nil
	})

	for _, question := range questions {
		h.answers[question] = spotGaps.Replace(h.Run(question).Exits(0).Stdout)
	}
	for _, query := range queries {
		h.rows[query] = h.Run("sql", query).Exits(0).Stdout
	}
	h.Run("backup", h.backup).Exits(0)
	for _, account := range accounts {
		h.events[account] = h.Run("replay --json --account", account, h.backup).Exits(0).Stdout
	}
	end(up)
	h.Program = today
	return h
}

func (h history) tradeOn(account string) {
	on := " --account " + account
	do := func(line string) harness.Result { return h.Run(line + on).Exits(0) }
	do(buy + "filled --wait")
	do(buy + "canceled --price 58000")
	do("order cancel canceled")
	resting := do(buy + "resting --price 59000").Field("order_id")
	h.Await("order get resting"+on, "status=WORKING")
	do("sim fill --qty 0.25 " + resting)
	do("order amend resting --key higher --price 59500 --wait")
	do("sim place --symbol ETH-USDT --side sell --qty 2")
	h.Run(buy + "refused --price 59000.001" + on).Exits(1)
	if account != "sim" {
		do("order place --strategy mm --key short --symbol BTC-USDT-PERP --side sell --qty 0.5 --wait")
		do("sim fund BTC-USDT-PERP")
		do("sim liquidate BTC-USDT-PERP --qty 0.2")
	}
}

// checkEvents fails unless each ledger, in the folder or in a file, begins with the release's events.
func (h history) checkEvents(t *testing.T, f *harness.Folder, file ...string) {
	t.Helper()
	for account, events := range h.events {
		now := strings.Split(f.Run("replay --json --account "+account, file...).Exits(0).Stdout, "\n")
		for i, event := range strings.Split(strings.TrimSpace(events), "\n") {
			if i >= len(now) {
				t.Fatalf("account %s has lost its events from %s", account, event)
			}
			if err := keeps(event, now[i], "description"); err != nil {
				t.Fatalf("event %d of account %s: %v", i+1, account, err)
			}
		}
	}
}

// checkAnswers fails unless a running instance says what the release said.
func (h history) checkAnswers(t *testing.T) {
	t.Helper()
	for question, answer := range h.answers {
		harness.Eventually(t, func() error {
			if err := keeps(answer, h.Run(question).Exits(0).Stdout, "last_verified_at", "verified_at", "venue_read_at", "seq"); err != nil {
				return fmt.Errorf("%s: %w", question, err)
			}
			return nil
		})
	}
	for query, rows := range h.rows {
		h.AwaitRows(query, strings.TrimSuffix(rows, "\n"))
	}
	// The release shared out neither the funding nor the liquidation.
	for _, account := range accounts[1:] {
		h.Run("positions --json --symbol BTC-USDT-PERP --account " + account).Has("positions.0.strategy= positions.0.qty=0.2 positions.0.funding=3 " +
			"positions.1.strategy=mm positions.1.qty=-0.5 positions.1.funding=0")
	}
	h.Run("verify --json").Exits(0).Has("ok=true complete=true")
}

// checkTrading fails unless old keys, the halt, the credential and the resting orders are still what they were.
func (h history) checkTrading() {
	for _, account := range accounts {
		on := " --account " + account
		before := h.Run("sim orders --json" + on).Exits(0).Field("orders.#")
		h.Run(buy + "filled --credential " + h.credential + on).Exits(0).Has("status=FILLED")
		h.Run(buy + "filled --price 1000" + on).Exits(1).Has("error.code=KEY_CONFLICT")
		h.Run(buy + "new --strategy paused" + on).Exits(1).Has("error.code=HALTED")
		h.Run("order cancel resting" + on).Exits(0)
		h.Await("order get resting"+on, "status=CANCELED executed_qty=0.25 price=59500")
		h.Run("sim orders --json" + on).Has("orders.#=" + before)
		h.Run(buy + "new --wait" + on).Exits(0).Has("status=FILLED")
	}
}

func (r release) openFolder(t *testing.T, end func(*harness.Process)) {
	h := r.trade(t, end)
	h.Run("verify --json").Exits(0).Has("ok=true")
	up := h.Up("--all-venues")
	h.checkEvents(t, h.Folder)
	h.checkAnswers(t)
	h.checkTrading()
	if log := up.Output(); strings.Contains(log, "damaged") {
		t.Errorf("an ordinary upgrade speaks of damage:\n%s", log)
	}
}

func (r release) openBackup(t *testing.T) {
	h, empty := r.trade(t, (*harness.Process).Stop), harness.New(t)
	empty.Run("verify --json", h.backup).Exits(0).Has("ok=true")
	h.checkEvents(t, empty, h.backup)
	empty.Run("restore", h.backup).Exits(0)
	h.checkEvents(t, empty)

	// The folder that the release used has the simulator's record.
	h.Run("restore --replace", h.backup).Exits(0)
	h.Start("up --ports auto --all-venues")
	harness.Eventually(t, func() error {
		if resumed := h.Run("resume"); resumed.Exit != 0 {
			return fmt.Errorf("%s", resumed)
		}
		return nil
	})
	h.AwaitSafe()
	h.checkAnswers(t)
	h.checkTrading()
}

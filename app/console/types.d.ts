// The parts of the API's JSON that the page reads. Amounts are decimal strings, and times RFC 3339.

interface Refusal {
  code: string;
  message: string;
  retryable?: boolean;
  earlier_attempt_may_be_live?: boolean;
  venue_code?: string;
  venue_message?: string;
}

type Outcome<T> = { outcome: "accepted"; reply: T } | { outcome: "refused" | "unknown"; error: Refusal };

interface Order {
  order_id: string;
  account: string;
  strategy: string;
  key: string;
  symbol: string;
  side: string;
  type: string | null;
  time_in_force: string | null;
  post_only: boolean;
  reduce_only: boolean;
  qty: string;
  price: string | null;
  quote_qty: string | null;
  trigger: string | null;
  trigger_price: string | null;
  amend: { state: string } | null;
  recovered: boolean;
  protective: boolean;
  triggered_at: string | null;
  status: string;
  executed_qty: string;
  remaining_qty: string;
  avg_price: string | null;
  fees: { asset: string; amount: string }[];
  fills_complete: boolean;
  fees_pending: boolean;
  venue_type: string;
  closes_position: boolean;
  pair_id: string;
  overfilled: boolean;
  in_doubt: boolean;
  doubt_reason: string;
  disputed_since: string | null;
  last_verified_at: string | null;
  stale: boolean;
  external: boolean;
  origin: string | null;
  end_reason: Refusal | null;
  anomalies: number;
  venue_order_id: string;
  version: number;
  trace_id: string;
  traceparent: string;
  created_at: string;
  parent_id: string;
  tags: Record<string, string>;
  legs: { client_order_id: string }[];
}

interface Trade {
  trade_id: string;
  qty: string;
  price: string;
  fee: string;
  fee_asset: string;
  other_fees: { asset: string; amount: string }[];
  maker: boolean;
  venue_time: string | null;
}
interface VenueFact { leg: number; source: string; trade: Trade | null }
interface Attempt { leg: number; attempt: number; refusal?: Refusal; reason?: string }

interface LedgerEvent {
  order_id: string;
  version: number;
  recorded_at: string;
  transition: string;
  status: string | null;
  accepted?: { received_at: string };
  cancel_requested?: { received_at: string };
  refused?: object;
  place_started?: Attempt;
  place_failed?: Attempt;
  place_in_doubt?: Attempt;
  cancel_started?: Attempt;
  cancel_failed?: Attempt;
  cancel_in_doubt?: Attempt;
  resize_started?: Attempt;
  resize_failed?: Attempt;
  resize_in_doubt?: Attempt;
  unplaced?: Refusal;
  amended?: { leg: number };
  reported?: VenueFact;
  traded?: VenueFact;
  trade_restated?: { leg: number; now: Trade };
  disputed?: object;
  corrected?: { leg: number; voided: Trade[] };
  diverged?: { kind: string; ours: string; theirs: string; resolution: string };
  anomaly?: { kind: string; detail: string; raw: string };
}

interface Step { event: LedgerEvent; text: string }
interface Halt { strategy: string; reason: string; request_id: string }

interface FeedHealth { stream: string; last_verified_at: string | null; reasons: string[]; halts: Halt[]; at: string }

interface FeedPage {
  error: Refusal | null;
  snapshot: { orders: Order[]; complete: boolean } | null;
  updates: { events: LedgerEvent[]; order: Order | null }[];
  cursor: string;
  health: FeedHealth | null;
  more: boolean;
}

interface Books {
  stream: string | null;
  last_verified_at: string | null;
  stale_after_ms: number;
  open_orders: number;
  orders_in_doubt: number;
  orders_stale: number;
  divergences: number;
  anomalies: number;
  open_divergences: number;
  open_anomalies: number;
  open_findings: { ref: string; kind: string; order_id: string; recorded_at: string }[];
  unprotected: { strategy: string; symbol: string; reason: string }[];
  loss_limits: { strategy: string; problem: string; reached_at: string | null }[];
  flattens: { key: string; state: string }[];
  ledger_seq: string;
  balances: { asset: string; free: string; locked: string }[];
  open_notional: Record<string, string>;
  in_doubt_notional: Record<string, string>;
  budget: { used: number; limit: number; paused_until: string | null } | null;
  inbox_waiting: number;
}

interface AccountStatus { books: Books | null; projection: { feed_seq: string } | null; reasons: string[]; halts: Halt[] }

interface AccountSettings {
  name: string;
  venue: string;
  environment: string;
  watch_only: boolean;
  send_within_ms: number;
  stale_after_ms: number;
  simulator: boolean;
}

interface Session {
  name: string;
  owner: boolean;
  role: "operator" | "strategy" | "analyst";
  accounts: AccountSettings[];
  faults: { name: string; description: string; parameters: string[] | null }[];
  trace_viewer: string;
}

interface Holding {
  account: string;
  strategy: string;
  symbol: string;
  qty: string;
  cash: string;
  other_cash: Record<string, string>;
  fees: Record<string, string>;
  working_buy_qty: string;
  working_sell_qty: string;
  open_orders: number;
  unpriced_qty: string;
  entry_price: string;
  realized_pnl: string;
  funding: string;
  disputed: boolean;
  unprotected_since: string | null;
}

interface Perpetual {
  account: string;
  symbol: string;
  qty: string;
  entry_price: string;
  realized_pnl: string;
  fees: string;
  funding: string;
  other_cash: string;
  venue_qty: string;
  disputed_since: string | null;
}

interface Terms {
  account: string;
  strategy: string;
  symbol: string;
  side: string;
  type: string;
  qty: string;
  price?: string;
  time_in_force?: string;
  post_only?: boolean;
  reduce_only?: boolean;
}

/** An order as this browser keeps it, from before its request leaves. */
interface Ticket {
  login: string;
  intent: Terms & { key: string; send_by: string };
  state: "unknown" | "accepted" | "refused";
  /** How many requests may have left. */
  tries: number;
  detail: string;
  order_id?: string;
}

/** What the page keeps of an order. */
interface Row { id: string; order: Order; created: number; haystack?: string }

interface Mark { label: string; tone: string; why: string }
interface Finding { account: string; order: Order | null; event: LedgerEvent }
type Child = Node | string | null | undefined | false;

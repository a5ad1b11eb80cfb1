package pb

// Action is what a request asks of a venue.
type Action int

// The actions.
const (
	Place Action = iota
	Cancel
	// Resize lowers an open order's quantity, and keeps its place in the queue.
	Resize
)

func (a Action) String() string { return [...]string{"place", "cancel", "resize"}[a] }

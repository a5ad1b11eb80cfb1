package pb

// Action is what a request asks of a venue.
type Action int

// The actions.
const (
	Place Action = iota
	Cancel
	// Resize changes an open order in place: to a lower quantity or, where the venue can, to any quantity and price.
	Resize
)

func (a Action) String() string { return [...]string{"place", "cancel", "resize"}[a] }

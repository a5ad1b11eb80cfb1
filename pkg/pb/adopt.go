package pb

// maxAdopted bounds the bytes that one string of a decoded message can keep alive.
const maxAdopted = 2048

// Decodable is a message of the schema.
type Decodable interface {
	UnmarshalVT(data []byte) error
	UnmarshalVTUnsafe(data []byte) error
}

// Adopt decodes data that the caller gives up, and that nobody changes again.
// The strings of a small message point into it, which spares a copy of each.
func Adopt(data []byte, into Decodable) error {
	if len(data) > maxAdopted {
		return into.UnmarshalVT(data)
	}
	return into.UnmarshalVTUnsafe(data)
}

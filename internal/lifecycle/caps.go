package lifecycle

// Caps bound what one agent may ask of the Runtime. Zero sets no cap.
type Caps struct {
	InFlight       int   // calls under way in this process
	Waiting        int   // Asks that wait
	BytesPerMinute int64 // of calls and results that this process records
}

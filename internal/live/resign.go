package live

import (
	"context"
	"time"

	"github.com/synod/synod/engine"
	"github.com/synod/synod/internal/replica"
)

// successorPatience is how long one member has to take the lead, before the next is asked.
const successorPatience = 300 * time.Millisecond

// Resign hands the lead to another member, if this one has it and its engine
// can. It reports whether another member took it.
func (m *Member) Resign(ctx context.Context) bool {
	s, _ := m.Status()
	leads := func(s replica.Status) bool {
		return s.Leader != engine.Nobody && s.Membership.Members[s.Leader].ID == m.self
	}
	if !leads(s) {
		return false
	}
	for _, successor := range s.Membership.Members {
		if successor.Weight == 0 || !m.mesh.Linked(successor.ID) {
			continue
		}
		if !m.Transfer(successor.ID) {
			return false
		}
		for patience := time.After(successorPatience); patience != nil; {
			s, changed := m.Status()
			if s.Leader != engine.Nobody && !leads(s) {
				return true
			}
			select {
			case <-changed:
			case <-patience:
				patience = nil
			case <-ctx.Done():
				return false
			}
		}
	}
	return false
}

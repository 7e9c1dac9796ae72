// Package cft holds the mechanisms that the crash-tolerant engines with a leader
// share. It has no election, recovery or commit rule, and no message of a
// protocol: those are each engine's own.
//
//	[Member]    what an engine embeds: the rest, wired together
//	[Group]     the members, and what makes a majority of them
//	[Log]       numbered entries over the journal, the older ones on disk only
//	[Lead]      a leader's send windows, heartbeats and read barriers
//	[Inbox]     a follower's appends, put back in order
//	[Transfer]  another member's log, gathered in pieces to be installed at once
//	[Timer]     patience with a leader, retries, and the engine's one alarm
//	[Poll]      who has lately agreed that the leader is gone
//	[Canvass]   asking for that before an election, which changes no term
//
// # Committed entries may arrive at any time
//
// A checkpoint or a peer can tell a member of committed entries, whatever term it
// is in. They overwrite what its log has at their indexes, and the rest stays. If
// that changes anything, then a majority has moved on to a later term, and the
// member's log can no longer win a place in the history. Two rules keep this safe:
//
//   - A commit index vouches only for the log that it came with, or a copy of it.
//   - A leader whose commit index jumps resigns, since its followers would take the
//     new index to vouch for what it had sent them.
//
// # Stored and sent forms
//
// Integers are those of package wire. An engine numbers its own kinds of message
// from 1, and leaves the others to [Decoder].
//
//	run    after | commit | count | (stamp | batch, after its length)...
//	piece  run | last | forgotten
//	beat   round | commit | due | remind
//	echo   round | commit
//
//	forward       0x80 | batch
//	read request  0x81 | tag
//	read reply    0x82 | tag | index
//
//	state record    1 | the log's base | the engine's state
//	entry record    2 | index | stamp | commit | batch
//	staged record   3 | as an entry, but void without an install record
//	install record  4 | after | how many staged records | the engine's state
package cft

// Package avalanche orders batches by Snowman: a chain of blocks, with one instance of
// Snowball over the children of each. It follows Team Rocket and others, "Scalable and
// Probabilistic Leaderless BFT Consensus through Metastability" (2019), and AvalancheGo.
// This is a permissioned form: the validators are the members, and stake is their weight.
//
// There is no leader and no certificate. A member draws K validators by stake, and asks
// which block they prefer. A block with Alpha of the answers wins the poll, and a vote
// for a block counts for its ancestors. One that wins Beta polls in a row is accepted.
//
//	more than 20 voters  K=20, Alpha=15, Beta=20, as AvalancheGo has them
//	up to 20             K=20, Alpha=15, Beta=11
//
// # Assumptions
//
// A commit is only probably final. The published analysis assumes timely messages, a
// large network, and liars with under a fifth of the stake. Samples here are drawn with
// replacement, and no published bound covers a small cluster. Four or five members bear
// one that is down, but no liar. Liars well short of a fifth can slow decisions greatly.
//
// # Where to look
//
//	poll.go     sampling, asking and answering
//	snowman.go  what a poll does to the tree, and the commit rule
//	propose.go  who makes a block, and when
//
// Package internal/snow has Slush, Snowflake and Snowball. Package internal/chain keeps
// the tree, and notices a fork below a commit.
//
// # What is durable before each message
//
//	block   the block
//	chit    the preferred block, and its ancestors
//	commit  that the block is accepted
//
// Streaks and totals start again from nothing after a restart.
//
// # Departures from AvalancheGo
//
//   - Only validators that are reachable are drawn, and only while they have over two
//     thirds of the stake. With a quarter of the answers missing, as from one member in
//     four, a decision would take tens of thousands of polls.
//   - A poll that has taken a quarter of the timeout can confirm a preference, but not turn it,
//     and a member that knows of a rival spreads its streak over that long. Otherwise answers
//     older than all the polls by which one member has decided could turn another.
//   - A member has one poll at a time, and proposes only on the block that it last accepted.
//   - Rivals are narrowed down by the bits of their digests only until one has won a poll.
package avalanche

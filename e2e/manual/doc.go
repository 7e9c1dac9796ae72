// Package manual runs the shell blocks of the README and the docs, as a reader would in
// an empty folder, and makes a reader's mistakes. Blocks that show output are run by the
// tests of what they describe, but for that of byzantine.md, which is run here.
package manual

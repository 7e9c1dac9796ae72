package cluster

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"os"

	"github.com/synod/synod/internal/disk"
)

func readKey(path string) (ed25519.PrivateKey, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if block, _ := pem.Decode(text); block != nil {
		parsed, _ := x509.ParsePKCS8PrivateKey(block.Bytes)
		if key, ok := parsed.(ed25519.PrivateKey); ok {
			return key, nil
		}
	}
	return nil, fmt.Errorf("%s is not an Ed25519 private key in PEM form; put back the file that `synod init` made", path)
}

func writeKey(folder disk.Dir, name string, secret ed25519.PrivateKey) error {
	der, err := x509.MarshalPKCS8PrivateKey(secret)
	if err != nil {
		return err
	}
	return disk.WriteFile(folder, name, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))
}

// ReadOperatorKey reads the secret key that signs the cluster's changes.
func (c *Cluster) ReadOperatorKey(path string) (ed25519.PrivateKey, error) {
	secret, err := readKey(path)
	if err == nil && !c.Operator.Equal(secret.Public()) {
		return nil, fmt.Errorf("%s is not the operator's key of this cluster; use the %s that `synod init` made with its %s", path, OperatorKeyName, FileName)
	}
	return secret, err
}

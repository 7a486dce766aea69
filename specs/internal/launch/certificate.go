package launch

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"os"
	"path/filepath"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"

	"github.com/aio/aio/specs/internal/harness"
)

// Certificate makes one for localhost. It returns the flags that give it to a server, and a client's configuration.
func Certificate() (flags []string, client *tls.Config) {
	ginkgo.GinkgoHelper()
	key := harness.Must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	cert := harness.SelfSigned(key, "localhost")
	return []string{
		"-cert", writePEM("CERTIFICATE", cert.Leaf.Raw),
		"-key", writePEM("PRIVATE KEY", harness.Must(x509.MarshalPKCS8PrivateKey(key))),
	}, harness.ClientTLS(cert)
}

func writePEM(kind string, der []byte) string {
	path := filepath.Join(ginkgo.GinkgoT().TempDir(), "block.pem")
	gomega.Expect(os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600)).To(gomega.Succeed())
	return path
}

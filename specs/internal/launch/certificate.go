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
	"time"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
)

// Certificate makes one for localhost. It returns the flags that give it to a server, and a client's configuration.
func Certificate() (flags []string, client *tls.Config) {
	ginkgo.GinkgoHelper()
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{DNSNames: []string{"localhost"}, NotAfter: time.Now().AddDate(1, 0, 0)}
	der := must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))
	client = &tls.Config{ServerName: "localhost", RootCAs: x509.NewCertPool()}
	client.RootCAs.AddCert(must(x509.ParseCertificate(der)))
	return []string{
		"-cert", writePEM("CERTIFICATE", der),
		"-key", writePEM("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(key))),
	}, client
}

func writePEM(kind string, der []byte) string {
	path := filepath.Join(ginkgo.GinkgoT().TempDir(), "block.pem")
	gomega.Expect(os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600)).To(gomega.Succeed())
	return path
}

func must[T any](v T, err error) T {
	ginkgo.GinkgoHelper()
	gomega.Expect(err).NotTo(gomega.HaveOccurred())
	return v
}

package harness

import (
	"crypto"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"io"
	"math/big"
	"net"
	"time"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
)

// WriteText writes text, and expects all of it to be taken.
func WriteText(w io.Writer, text string) {
	ginkgo.GinkgoHelper()
	gomega.Expect(io.WriteString(w, text)).To(gomega.Equal(len(text)))
}

// ExpectText reads as many bytes as text has, and expects them to be text.
func ExpectText(r io.Reader, text string) {
	ginkgo.GinkgoHelper()
	got := make([]byte, len(text))
	Must(io.ReadFull(r, got))
	gomega.Expect(string(got)).To(gomega.Equal(text))
}

// SelfSigned returns a certificate for host and for 127.0.0.1, which is valid for a day.
func SelfSigned(key crypto.Signer, host string) tls.Certificate {
	ginkgo.GinkgoHelper()
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1),
		Subject:      pkix.Name{CommonName: host},
		NotAfter:     time.Now().Add(24 * time.Hour),
		DNSNames:     []string{host},
		IPAddresses:  []net.IP{net.IPv4(127, 0, 0, 1)},
	}
	der := Must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: Must(x509.ParseCertificate(der))}
}

// ServerTLS returns the configuration of a server that presents cert.
func ServerTLS(cert tls.Certificate) *tls.Config {
	return &tls.Config{Certificates: []tls.Certificate{cert}}
}

// ClientTLS returns the configuration of a client that asks for the host of cert, and trusts cert alone.
func ClientTLS(cert tls.Certificate) *tls.Config {
	roots := x509.NewCertPool()
	roots.AddCert(cert.Leaf)
	return &tls.Config{RootCAs: roots, ServerName: cert.Leaf.DNSNames[0]}
}

#include "kubeclient/tls.h"

#include <openssl/err.h>
#include <openssl/pem.h>

#include <absl/cleanup/cleanup.h>

namespace platoon::kube {
namespace {

// Without it OpenSSL would ask the terminal for the password of an encrypted key.
int no_password(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*data*/) { return 0; }

std::shared_ptr<BIO> reader_of(const std::string& text) {
  return {BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_free};
}

std::shared_ptr<X509> first_certificate(const std::string& pem) {
  return {PEM_read_bio_X509(reader_of(pem).get(), nullptr, no_password, nullptr), X509_free};
}

}  // namespace

Result<void> check_tls(const Credential& credential) {
  const absl::Cleanup clear_errors = [] { ERR_clear_error(); };
  if (!credential.ca_pem.empty() && !first_certificate(credential.ca_pem))
    return fail("the certificate authority is not a PEM certificate");
  if (credential.certificate_pem.empty()) return {};
  const std::shared_ptr<X509> certificate = first_certificate(credential.certificate_pem);
  if (!certificate) return fail("the client certificate is not a usable PEM certificate");
  const std::shared_ptr<EVP_PKEY> key(
      PEM_read_bio_PrivateKey(reader_of(credential.key_pem).get(), nullptr, no_password, nullptr),
      EVP_PKEY_free);
  if (!key || X509_check_private_key(certificate.get(), key.get()) != 1)
    return fail("the client key is missing, encrypted, or not that of the certificate");
  return {};
}

}  // namespace platoon::kube

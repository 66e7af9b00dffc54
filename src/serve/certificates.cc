#include "serve/certificates.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <array>
#include <ctime>
#include <memory>

#include <absl/cleanup/cleanup.h>
#include <absl/strings/escaping.h>

namespace platoon::serve {
namespace {

// Kubernetes' own attribute for a user's uid.
constexpr const char* kUidAttribute = "1.3.6.1.4.1.57683.2";

template <class Write>
std::string pem_of(Write write) {
  const std::shared_ptr<BIO> out(BIO_new(BIO_s_mem()), BIO_free);
  write(out.get());
  char* text = nullptr;
  const size_t size = BIO_get_mem_data(out.get(), &text);
  return {text, size};
}

std::vector<std::string> values_of(const X509_NAME* name, const char* attribute) {
  const std::shared_ptr<ASN1_OBJECT> wanted(OBJ_txt2obj(attribute, 0), ASN1_OBJECT_free);
  std::vector<std::string> values;
  for (int i = X509_NAME_get_index_by_OBJ(name, wanted.get(), -1); i >= 0;
       i = X509_NAME_get_index_by_OBJ(name, wanted.get(), i)) {
    unsigned char* text = nullptr;
    const int size =
        ASN1_STRING_to_UTF8(&text, X509_NAME_ENTRY_get_data(X509_NAME_get_entry(name, i)));
    if (size >= 0) values.emplace_back(reinterpret_cast<char*>(text), size);
    OPENSSL_free(text);
  }
  return values;
}

}  // namespace

Result<KeyPair> self_signed_pair() {
  const std::shared_ptr<EVP_PKEY> key(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"),
                                      EVP_PKEY_free);
  const std::shared_ptr<X509> owner(X509_new(), X509_free);
  X509* certificate = owner.get();
  X509_set_version(certificate, X509_VERSION_3);
  ASN1_INTEGER_set_int64(X509_get_serialNumber(certificate), std::time(nullptr));
  // From a day ago, for clients whose clocks are behind, and for longer than any process runs.
  X509_time_adj_ex(X509_getm_notBefore(certificate), -1, 0, nullptr);
  X509_time_adj_ex(X509_getm_notAfter(certificate), 3650, 0, nullptr);
  X509_NAME* name = X509_get_subject_name(certificate);
  X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC,
                             reinterpret_cast<const unsigned char*>("platoon"), -1, -1, 0);
  X509_set_issuer_name(certificate, name);
  const std::shared_ptr<X509_EXTENSION> hosts(
      X509V3_EXT_conf_nid(nullptr, nullptr, NID_subject_alt_name, "DNS:localhost,IP:127.0.0.1"),
      X509_EXTENSION_free);
  if (!key || X509_add_ext(certificate, hosts.get(), -1) != 1 ||
      X509_set_pubkey(certificate, key.get()) != 1 ||
      X509_sign(certificate, key.get(), EVP_sha256()) == 0) {
    return fail("cannot make a self-signed certificate");
  }
  return KeyPair{pem_of([&](BIO* out) { PEM_write_bio_X509(out, certificate); }),
                 pem_of([&](BIO* out) {
                   PEM_write_bio_PrivateKey(out, key.get(), nullptr, nullptr, 0, nullptr, nullptr);
                 })};
}

std::optional<Subject> verify_client(const std::vector<std::string>& chain,
                                     const std::string& authorities) {
  // What stays in the thread's queue would pass for an error of its next TLS connection.
  const absl::Cleanup forget_errors = [] { ERR_clear_error(); };
  const std::shared_ptr<X509_STORE> trusted(X509_STORE_new(), X509_STORE_free);
  const std::shared_ptr<BIO> reader(
      BIO_new_mem_buf(authorities.data(), static_cast<int>(authorities.size())), BIO_free);
  while (X509* authority = PEM_read_bio_X509(reader.get(), nullptr, nullptr, nullptr)) {
    X509_STORE_add_cert(trusted.get(), authority);
    X509_free(authority);
  }
  // As in Go, any listed certificate is a trust anchor.
  X509_STORE_set_flags(trusted.get(), X509_V_FLAG_PARTIAL_CHAIN);
  X509_STORE_set_purpose(trusted.get(), X509_PURPOSE_SSL_CLIENT);

  STACK_OF(X509)* shown = sk_X509_new_null();
  const absl::Cleanup free_shown = [shown] { sk_X509_pop_free(shown, X509_free); };
  for (const std::string& der : chain) {
    const auto* bytes = reinterpret_cast<const unsigned char*>(der.data());
    X509* certificate = d2i_X509(nullptr, &bytes, static_cast<long>(der.size()));
    if (certificate == nullptr) return std::nullopt;
    sk_X509_push(shown, certificate);
  }
  X509* leaf = sk_X509_value(shown, 0);
  const std::shared_ptr<X509_STORE_CTX> check(X509_STORE_CTX_new(), X509_STORE_CTX_free);
  if (X509_STORE_CTX_init(check.get(), trusted.get(), leaf, shown) != 1 ||
      X509_verify_cert(check.get()) != 1) {
    return std::nullopt;
  }
  const X509_NAME* name = X509_get_subject_name(leaf);
  const std::vector<std::string> names = values_of(name, "CN");
  const std::vector<std::string> uids = values_of(name, kUidAttribute);
  if (uids.size() > 1) return std::nullopt;
  return Subject{names.empty() ? "" : names.back(), values_of(name, "O"),
                 uids.empty() ? "" : uids[0]};
}

std::string sha256(std::string_view bytes) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), digest.data());
  return absl::BytesToHexString({reinterpret_cast<const char*>(digest.data()), digest.size()});
}

}  // namespace platoon::serve

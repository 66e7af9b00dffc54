#include "kubeclient/tls.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <utility>
#include <vector>

namespace platoon::kube {
namespace {

thread_local int verification_error = X509_V_OK;

int note_verification(int is_valid, X509_STORE_CTX* store) {
  if (is_valid == 0) verification_error = X509_STORE_CTX_get_error(store);
  return is_valid;
}

// Sets the SNI name as the handshake starts, because cpp-httplib sets it to the host just before.
void send_server_name(const SSL* ssl, int where, int /*result*/) {
  if ((where & SSL_CB_HANDSHAKE_START) == 0) return;
  const auto* name = static_cast<const char*>(SSL_CTX_get_app_data(SSL_get_SSL_CTX(ssl)));
  SSL_set_tlsext_host_name(const_cast<SSL*>(ssl), name);
}

// Without it OpenSSL would ask the terminal for the password of an encrypted key.
int no_password(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*data*/) { return 0; }

std::shared_ptr<BIO> reader_of(const std::string& text) {
  return {BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_free};
}

std::vector<std::shared_ptr<X509>> certificates_in(const std::string& pem) {
  const std::shared_ptr<BIO> reader = reader_of(pem);
  std::vector<std::shared_ptr<X509>> found;
  while (X509* certificate = PEM_read_bio_X509(reader.get(), nullptr, no_password, nullptr)) {
    found.emplace_back(certificate, X509_free);
  }
  ERR_clear_error();
  return found;
}

Result<void> trust(SSL_CTX* context, const Connection& connection) {
  if (connection.ca_pem.empty()) {
    SSL_CTX_set_default_verify_paths(context);
  } else {
    const auto authorities = certificates_in(connection.ca_pem);
    if (authorities.empty()) return fail("the certificate authority is not a PEM certificate");
    for (const auto& authority : authorities)
      X509_STORE_add_cert(SSL_CTX_get_cert_store(context), authority.get());
  }
  X509_VERIFY_PARAM* checks = SSL_CTX_get0_param(context);
  // As Go does: any listed certificate is a trust anchor, and the subject's name counts for
  // nothing.
  X509_VERIFY_PARAM_set_flags(checks, X509_V_FLAG_PARTIAL_CHAIN);
  X509_VERIFY_PARAM_set_hostflags(checks, X509_CHECK_FLAG_NEVER_CHECK_SUBJECT);
  const std::string& name =
      connection.tls_server_name.empty() ? connection.server.host : connection.tls_server_name;
  const bool is_address = X509_VERIFY_PARAM_set1_ip_asc(checks, name.c_str()) == 1;
  if (!is_address && X509_VERIFY_PARAM_set1_host(checks, name.data(), name.size()) != 1) {
    return fail("the server's name cannot be verified");
  }
  SSL_CTX_set_app_data(context, is_address ? nullptr : const_cast<char*>(name.c_str()));
  SSL_CTX_set_info_callback(context, send_server_name);
  SSL_CTX_set_verify(context, connection.insecure ? SSL_VERIFY_NONE : SSL_VERIFY_PEER,
                     connection.insecure ? nullptr : note_verification);
  return {};
}

Result<void> identify(SSL_CTX* context, const Credential& credential) {
  if (credential.certificate_pem.empty()) return {};
  const auto chain = certificates_in(credential.certificate_pem);
  if (chain.empty() || SSL_CTX_use_certificate(context, chain[0].get()) != 1) {
    return fail("the client certificate is not a usable PEM certificate");
  }
  for (size_t i = 1; i < chain.size(); ++i) SSL_CTX_add1_chain_cert(context, chain[i].get());
  const std::shared_ptr<EVP_PKEY> key(
      PEM_read_bio_PrivateKey(reader_of(credential.key_pem).get(), nullptr, no_password, nullptr),
      EVP_PKEY_free);
  if (!key || SSL_CTX_use_PrivateKey(context, key.get()) != 1 ||
      SSL_CTX_check_private_key(context) != 1) {
    return fail("the client key is missing, encrypted, or not that of the certificate");
  }
  return {};
}

}  // namespace

Result<void> configure_tls(SSL_CTX* context, const Connection& connection,
                           const Credential& credential) {
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  Result<void> result =
      trust(context, connection).and_then([&] { return identify(context, credential); });
  ERR_clear_error();
  return result;
}

std::string take_verification_failure() {
  const int error = std::exchange(verification_error, X509_V_OK);
  return error == X509_V_OK ? "" : X509_verify_cert_error_string(error);
}

}  // namespace platoon::kube

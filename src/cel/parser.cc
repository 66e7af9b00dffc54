#include "cel/parser.h"

#include <algorithm>

#include "model/text.h"

namespace platoon::cel {
namespace {

using Kind = Expr::Kind;

// Higher binds tighter. 0 if the token is no binary operator.
int precedence_of(const Token& token) {
  static constexpr std::pair<std::string_view, int> kOperators[] = {
      {"||", 1}, {"&&", 2}, {"==", 3}, {"!=", 3}, {"<", 3}, {"<=", 3}, {">", 3},
      {">=", 3}, {"in", 3}, {"+", 4},  {"-", 4},  {"*", 5}, {"/", 5},  {"%", 5}};
  for (const auto& [symbol, precedence] : kOperators) {
    if (token.text == symbol) return precedence;
  }
  return 0;
}

// The first error skips to the end of the input, so that no rule has to check for one.
class Parser {
 public:
  explicit Parser(std::vector<Token> tokens) : tokens_(std::move(tokens)) {}

  Result<Expr> run() {
    Expr root = expression();
    if (peek().kind != Token::Kind::kEnd) reject_token("an operator");
    if (error_) return fail(*error_);
    return root;
  }

 private:
  const Token& peek(size_t ahead = 0) const {
    return tokens_[std::min(next_ + ahead, tokens_.size() - 1)];
  }
  const Token& take() {
    const Token& token = peek();
    ++next_;
    return token;
  }
  bool accept(std::string_view symbol) {
    if (peek().text != symbol) return false;
    ++next_;
    return true;
  }
  void expect(std::string_view symbol) {
    if (!accept(symbol)) reject_token(quote_text(symbol));
  }

  void reject(Place place, const std::string& cause) {
    if (!error_) error_ = place.fail(cause).value();
    next_ = tokens_.size();
  }
  void reject_token(const std::string& expected) {
    const bool is_end = peek().kind == Token::Kind::kEnd;
    reject(peek().place,
           "expected " + expected + ", found " + (is_end ? "the end" : quote_text(peek().text)));
  }
  void limit_depth(int depth, Place place) {
    if (depth > kMaxDepth) {
      reject(place, "the expression nests more than " + std::to_string(kMaxDepth) + " deep");
    }
  }

  void add(Expr& parent, Expr operand) {
    parent.height = std::max(parent.height, operand.height + 1);
    limit_depth(parent.height, parent.place);
    parent.operands.push_back(std::move(operand));
  }
  // Makes `expr` the first operand of a new node, which takes its place.
  void wrap(Expr& expr, Kind kind, Place place, std::string name = "") {
    Expr parent{.kind = kind, .place = place, .name = std::move(name)};
    add(parent, std::move(expr));
    expr = std::move(parent);
  }

  Expr expression() {
    limit_depth(++depth_, peek().place);
    Expr expr = binary(1);
    if (const Place place = peek().place; accept("?")) {
      wrap(expr, Kind::kConditional, place);
      add(expr, binary(1));
      expect(":");
      add(expr, expression());
    }
    --depth_;
    return expr;
  }

  Expr binary(int least_precedence) {
    Expr expr = unary();
    while (precedence_of(peek()) >= least_precedence) {
      const Token& token = take();
      const Kind kind = token.text == "||"   ? Kind::kOr
                        : token.text == "&&" ? Kind::kAnd
                                             : Kind::kCall;
      // A long chain of alternatives stays one level deep.
      if (kind == Kind::kCall || kind != expr.kind) {
        wrap(expr, kind, token.place, std::string(token.text));
      }
      add(expr, binary(precedence_of(token) + 1));
    }
    return expr;
  }

  bool at_negative_integer() const {
    return peek().text == "-" && peek(1).kind == Token::Kind::kMagnitude;
  }

  Expr unary() {
    const size_t first = next_;
    while ((peek().text == "!" || peek().text == "-") && !at_negative_integer()) take();
    const size_t end = next_;
    Expr expr = primary();
    while (peek().text == "." || peek().text == "[") member(expr);
    for (size_t i = end; i > first && !error_; --i) {
      wrap(expr, Kind::kCall, tokens_[i - 1].place, std::string(tokens_[i - 1].text));
    }
    return expr;
  }

  void member(Expr& expr) {
    const Token& opening = take();
    const bool is_optional = accept("?");
    if (opening.text == "[") {
      wrap(expr, Kind::kIndex, opening.place);
      add(expr, expression());
      expect("]");
    } else if (peek().kind == Token::Kind::kName && peek(1).text == "(" && !is_optional) {
      const Token& method = take();
      wrap(expr, Kind::kCall, method.place, "." + std::string(method.text));
      arguments(expr);
    } else {
      wrap(expr, Kind::kField, peek().place);
      add(expr, Expr{.literal = Value::of_string(field_name())});
    }
    expr.is_optional_access = is_optional;
  }

  std::string field_name() {
    if (peek().kind == Token::Kind::kName) return std::string(take().text);
    if (peek().kind != Token::Kind::kQuotedName) {
      reject_token("a field name");
      return "";
    }
    const std::string_view quoted = take().text;
    return std::string(quoted.substr(1, quoted.size() - 2));
  }

  void arguments(Expr& call) {
    expect("(");
    if (accept(")")) return;
    do {
      add(call, expression());
    } while (accept(","));
    expect(")");
  }

  void items(Expr& collection, std::string_view closing) {
    do {
      if (peek().text == closing) break;
      const bool is_optional = accept("?");
      if (collection.kind == Kind::kMap) {
        add(collection, expression());
        expect(":");
      }
      add(collection, expression());
      collection.operands.back().is_optional_item = is_optional;
    } while (accept(","));
    expect(closing);
  }

  Value integer() {
    const bool is_negative = accept("-");
    const Token& token = take();
    const auto magnitude = token.value.as<uint64_t>();
    if (magnitude > uint64_t{INT64_MAX} + is_negative) {
      reject(token.place, "the number does not fit an int");
    }
    return Value(static_cast<int64_t>(is_negative ? 0 - magnitude : magnitude));
  }

  Expr primary() {
    Expr expr{.place = peek().place};
    if (accept("(")) {
      expr = expression();
      expect(")");
    } else if (accept("[")) {
      expr.kind = Kind::kList;
      items(expr, "]");
    } else if (accept("{")) {
      expr.kind = Kind::kMap;
      items(expr, "}");
    } else if (peek().kind == Token::Kind::kMagnitude || at_negative_integer()) {
      expr.literal = integer();
    } else if (peek().kind == Token::Kind::kLiteral) {
      expr.literal = take().value;
    } else if (peek().kind == Token::Kind::kName) {
      expr.name = take().text;
      expr.kind = peek().text == "(" ? Kind::kCall : Kind::kVariable;
      if (expr.kind == Kind::kCall) arguments(expr);
    } else {
      reject_token("a value");
    }
    return expr;
  }

  std::vector<Token> tokens_;
  size_t next_ = 0;
  int depth_ = 0;
  std::optional<Error> error_;
};

}  // namespace

Result<Expr> parse(std::string_view source) {
  if (source.size() > kMaxExpressionBytes) {
    return fail("the expression is longer than " + std::to_string(kMaxExpressionBytes) + " bytes");
  }
  Result<std::vector<Token>> tokens = tokenize(source);
  if (!tokens) return fail(tokens.error());
  return Parser(std::move(*tokens)).run();
}

}  // namespace platoon::cel

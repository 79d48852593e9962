// From the text of an expression to its terms.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "api/language/call.hpp"
#include "api/language/expression.hpp"
#include "api/language/lexer.hpp"

namespace pixlane::core {

/// Reads one from pipeline text, up to the `,` or `)` that ends it. `defined` has the images that earlier statements
/// named, and `known` every name that an unknown one may misspell.
GivenExpression parse_expression(Tokens& tokens, const std::map<std::string, CallPointer>& defined,
                                 std::vector<std::string> known);

/// Reads one that a program gave: a string, or numbers, variables and strings in a list.
GivenExpression parse_expression(const Value& value);

}  // namespace pixlane::core

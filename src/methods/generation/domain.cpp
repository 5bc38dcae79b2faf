#include "methods/generation/domain.hpp"

#include "project/project.hpp"

namespace deepassay::generation {

const Input& DomainContext::input() const {
  return project.subject.sets[settings.set].data->inputs()[0];
}

const std::vector<DomainType>& domain_types() {
  static const std::vector<DomainType> all{text_domain(), outline_domain(), photo_domain()};
  return all;
}

}  // namespace deepassay::generation

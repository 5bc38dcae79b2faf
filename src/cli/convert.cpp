#include "cli/session.hpp"
#include "importers/own_format.hpp"

namespace deepassay::cli {

Exit run_convert(const CommonFlags& common, const ModelFlags& flags, const Path& target) {
  require_room_for_model(target);
  const ImportedModel model = load_model(flags.request());
  print_warnings(model.notes);
  save_own_format(model, target);
  print_result(common,
               {{"format_version", result_format_version},
                {"kind", "conversion"},
                {"model", target.string()}},
               fmt::format("Wrote {}, with its weights in a .safetensors file beside it.\n",
                           target.string()));
  return Exit::done;
}

}  // namespace deepassay::cli

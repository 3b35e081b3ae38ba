#include <memory>
#include <nlohmann/json.hpp>
#include <utility>

#include "api/run.hpp"
#include "api/sampling.hpp"
#include "circuit/builder.hpp"
#include "formats/plan_writers.hpp"
#include "python/binding.hpp"
#include "python/interrupts.hpp"

namespace psifos::python {
namespace {

/// The caller's own array. It is never converted, as the shots would then go to a copy.
using PackedArray = nb::ndarray<std::uint8_t, nb::ndim<2>, nb::c_contig, nb::device::cpu>;

std::span<std::byte> bytes_of(const PackedArray& array) {
  return std::as_writable_bytes(entries_of(array));
}

/// nanobind would take a bare variant apart.
struct HeldSource {
  SamplingSource source;
};

void bind_source(nb::module_& module) {
  nb::class_<HeldSource>(module, "Source", nb::is_final())
      .def_static(
          "parse",
          [](const nb::bytes& text, const Options& options) {
            const std::string_view view = view_of(text);
            return without_lock([&] {
              return HeldSource{parse_sampling_source(view, "circuit", options, deadline_of(options))};
            });
          })
      .def_static("read",
                  [](const nb::bytes& path, const Options& options) {
                    const std::string_view view = view_of(path);
                    return without_lock([&] {
                      return HeldSource{read_sampling_source(view, options, deadline_of(options))};
                    });
                  })
      .def_static("of", [](const Builder& builder) {
        return HeldSource{sampling_source_of(std::make_shared<const Circuit>(builder.finished()))};
      });
}

void compile_into(CompiledSampler* place, const HeldSource& held, bool detects, const Options& options,
                  const noise::Model* model, double seconds_spent, nb::handle warn) {
  SamplingRequest request{.source = held.source,
                          .rows = detects ? RowKind::Parities : RowKind::Measurements,
                          .seconds_spent = seconds_spent};
  if (model != nullptr) request.noise = std::make_shared<const noise::Model>(*model);
  new (place) CompiledSampler(interruptibly(
      warn, [&](const Callbacks& callbacks) { return CompiledSampler(request, options, callbacks); }));
}

std::uint64_t sample_into(CompiledSampler& self, std::uint64_t shots, const PackedArray& rows, bool prepend,
                          bool append, const std::optional<PackedArray>& observables, nb::handle warn) {
  ShotBuffers buffers{.rows = bytes_of(rows), .prepend_observables = prepend, .append_observables = append};
  if (observables) buffers.observables = bytes_of(*observables);
  return interruptibly(warn,
                       [&](const Callbacks& callbacks) { return self.sample(shots, buffers, callbacks); });
}

void write_files(CompiledSampler& self, std::uint64_t shots, const Options& files, nb::handle warn) {
  interruptibly(warn, [&](const Callbacks& callbacks) {
    self.write(shots, files, callbacks);
    return shots;
  });
}

nb::tuple tally_of(CompiledSampler& self, std::uint64_t shots, nb::handle warn) {
  const Tallies tallies =
      interruptibly(warn, [&](const Callbacks& callbacks) { return self.tally(shots, callbacks); });
  return nb::make_tuple(tallies.discards, tallies.errors, tallies.detector_counts, tallies.observable_counts);
}

void bind_sampler(nb::module_& module) {
  using nb::arg;
  nb::class_<CompiledSampler>(module, "Sampler", nb::is_final())
      .def("__init__", compile_into, arg("source"), arg("detects"), arg("options"), arg("noise").none(),
           arg("seconds_spent"), arg("warn"))
      .def_prop_ro("num_qubits", [](const CompiledSampler& self) { return self.sizes().qubits; })
      .def_prop_ro("num_measurements", [](const CompiledSampler& self) { return self.sizes().measurements; })
      .def_prop_ro("num_detectors", [](const CompiledSampler& self) { return self.sizes().detectors; })
      .def_prop_ro("num_observables", [](const CompiledSampler& self) { return self.sizes().observables; })
      .def_prop_ro("seed", &CompiledSampler::seed)
      .def_prop_ro("next_shot", &CompiledSampler::next_shot)
      .def("seek", &CompiledSampler::seek)
      .def("postselect", &CompiledSampler::postselect)
      .def("row_bits", &CompiledSampler::row_bits)
      .def("sample", sample_into, arg("shots"), arg("rows").noconvert(), arg("prepend_observables"),
           arg("append_observables"), arg("observables").noconvert().none(), arg("warn"))
      .def("write", write_files)
      .def("tally", tally_of)
      .def("plan_json",
           [](const CompiledSampler& self) {
             return plan::to_json(self.plan()).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
           })
      .def("plan_text", [](const CompiledSampler& self) { return lenient_text(plan::to_text(self.plan())); });
}

}  // namespace

void bind_sampling(nb::module_& module) {
  nb::module_ sampling = module.def_submodule("sampling");
  bind_source(sampling);
  bind_sampler(sampling);
}

}  // namespace psifos::python

// A kernel module that claims to be whatever its file's name says, and hands its work to a real host module.
//   STAND_IN_HOST_MODULE  the path of that module
//   STAND_IN_TOOLKIT      12090
//   STAND_IN_FAULT        one of those named below
//   STAND_IN_PLACE        where a wrong-* fault strikes, from 0 (the first element) to 1 (the last)

#include <dlfcn.h>
#include <unistd.h>

#include <cmath>

#include "kernels/amplitudes.hpp"
#include "kernels/batches.hpp"
#include "kernels/module.hpp"
#include "kernels/paulis.hpp"
#include "kernels/shots.hpp"
#include "psifos/errors.hpp"
#include "settings.hpp"

namespace psifos::kernels {
namespace {

using stand_in::setting;

bool has_fault(const char* fault) {
  return setting("STAND_IN_FAULT") == fault;
}

std::string own_name() {
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(own_name), &self);
  const std::string path = self.dli_fname;
  const std::size_t first = path.rfind("psifos-") + sizeof "psifos";
  return path.substr(first, path.rfind(".so") - first);
}

std::size_t faulty_place(std::size_t size) {
  return static_cast<std::size_t>(std::stod(setting("STAND_IN_PLACE", "0")) * static_cast<double>(size - 1));
}

bool lost = false;

void throw_if_lost() {
  if (lost) throw DeviceError("the GPU failed in kernel stand_in::pass: an illegal memory access");
}

class FaultyAmplitudes final : public Amplitudes {
 public:
  FaultyAmplitudes(std::unique_ptr<Amplitudes> real, int bits, Precision precision)
      : real_(std::move(real)), bits_(bits), precision_(precision) {}

  Geometry geometry() const override { return real_->geometry(); }

  void run_pass(const Pass& pass, const Poll& poll) override {
    throw_if_lost();
    real_->run_pass(pass, poll);
    if (has_fault("wrong-modulus")) scale_one_amplitude(1 + 1e-6);
    if (has_fault("wrong-phase")) scale_one_amplitude(std::polar(1.0, 1e-6));
    if (has_fault("wrong-in-single") && precision_ == Precision::Single) scale_one_amplitude(1.01);
    if (has_fault("not-a-number")) scale_one_amplitude(std::nan(""));
    // As on a card, the failure shows only at the next call.
    lost = has_fault("sticky");
  }
  void apply_matrix(int bits, std::span<const int> targets, Subspace controls,
                    std::span<const std::complex<double>> matrix, const Poll& poll) override {
    real().apply_matrix(bits, targets, controls, matrix, poll);
  }
  void marginal(int bits, std::uint64_t kept, Subspace fixed, std::span<double> sums,
                const Poll& poll) override {
    real().marginal(bits, kept, fixed, sums, poll);
    if (has_fault("wrong-sum")) sums[faulty_place(sums.size())] *= 1 + 1e-6;
  }
  void search(std::span<const std::uint64_t> toggles, std::span<const SearchBlock> blocks,
              std::span<const double> thresholds, std::span<std::uint64_t> steps, const Poll& poll) override {
    real().search(toggles, blocks, thresholds, steps, poll);
    if (has_fault("wrong-shot")) steps[faulty_place(steps.size())] ^= 1;
  }
  void survey(const Survey& survey, std::span<double> sums, const Poll& poll) override {
    real().survey(survey, sums, poll);
  }
  void write_image(int bits, int half, std::span<const ImageTerm> terms, const Poll& poll) override {
    real().write_image(bits, half, terms, poll);
  }
  void read(std::uint64_t base, std::span<const std::uint64_t> toggles,
            std::span<std::complex<double>> values) override {
    real().read(base, toggles, values);
  }
  void write(std::uint64_t first, std::span<const std::complex<double>> values) override {
    real().write(first, values);
  }
  void copy_from(Amplitudes& other, int bits, const Poll& poll) override {
    real().copy_from(static_cast<FaultyAmplitudes&>(other).real(), bits, poll);
  }
  void swap_bits(std::span<const int> partners, std::complex<double> factor, const Poll& poll) override {
    real().swap_bits(partners, factor, poll);
  }
  std::byte* host_bytes() override { return nullptr; }
  void read_bytes(std::uint64_t first, std::span<std::byte> bytes) override {
    real().read_bytes(first, bytes);
  }
  void write_bytes(std::uint64_t first, std::span<const std::byte> bytes) override {
    real().write_bytes(first, bytes);
  }

 private:
  Amplitudes& real() {
    throw_if_lost();
    return *real_;
  }

  void scale_one_amplitude(std::complex<double> factor) {
    const std::size_t place = faulty_place(std::size_t{1} << bits_);
    std::complex<double> amplitude;
    real_->read(place, {}, {&amplitude, 1});
    amplitude *= factor;
    real_->write(place, {&amplitude, 1});
  }

  std::unique_ptr<Amplitudes> real_;
  int bits_;
  Precision precision_;
};

class StandInModule final : public Module {
 public:
  StandInModule() {
    const int sm = name_.starts_with("cuda-sm") ? std::stoi(name_.substr(sizeof "cuda-s")) : 0;
    const int toolkit = sm == 0 ? 0 : std::stoi(setting("STAND_IN_TOOLKIT", "12090"));
    info_ = {name_.c_str(), sm == 0 ? "Serial" : "Cuda", 40601, "stand-in", sm, toolkit, toolkit};
  }

  const ModuleInfo& info() const override { return info_; }

  int cuda_runtime_version() const override {
    return has_fault("other-runtime") ? 11080 : info_.cuda_header_version;
  }

  void start(const StartOptions& options) override {
    stand_in::log("started " + name_ + " on " + std::to_string(options.device));
    if (has_fault("start")) throw std::runtime_error("cudaStreamCreate failed");
    if (has_fault("hang")) pause();
    if (has_fault("abort")) {
      std::fputs("likely mismatch of architecture\n", stderr);
      std::abort();
    }
    void* library = dlopen(setting("STAND_IN_HOST_MODULE").c_str(), RTLD_NOW | RTLD_LOCAL);
    host_ = reinterpret_cast<decltype(&psifos_kernels_entry)>(dlsym(library, entry_symbol))()->module();
    host_->start(options);
  }

  void stop() override {
    stand_in::log("stopped " + name_);
    if (has_fault("abort-at-exit")) std::abort();
    host_->stop();
  }

  std::uint64_t free_device_bytes() override {
    throw_if_lost();
    return std::uint64_t{1} << 30;
  }

  std::unique_ptr<Amplitudes> allocate(int bits, Precision precision, int threads) override {
    stand_in::log("allocated");
    lost = lost || has_fault("lost");
    throw_if_lost();
    if (has_fault("allocation")) throw DeviceAllocationError("the GPU ran out of memory");
    return std::make_unique<FaultyAmplitudes>(host_->allocate(bits, precision, threads), bits, precision);
  }

  void parallel_for(std::int64_t count, int threads, const std::function<void(std::int64_t)>& body) override {
    host_->parallel_for(count, threads, body);
  }

  void run_loop(const char* label, std::int64_t count, int threads,
                const std::function<void(std::int64_t)>& body) override {
    host_->run_loop(label, count, threads, body);
  }

  std::unique_ptr<Amplitudes> borrow(void* memory, int bits, Precision precision, int threads) override {
    return host_->borrow(memory, bits, precision, threads);
  }

  std::unique_ptr<ShotKernel> load(ShotProgram program, int threads, std::uint64_t memory_limit) override {
    return host_->load(program, threads, memory_limit);
  }

  std::unique_ptr<BatchKernel> load_batch(const batches::Code& code, const batches::Room& room,
                                          int threads) override {
    return host_->load_batch(code, room, threads);
  }

  std::unique_ptr<PauliTable> make_pauli_table(const PauliTableShape& shape) override {
    return host_->make_pauli_table(shape);
  }

  Tensors& tensors() override { return host_->tensors(); }

  std::unique_ptr<Module> on_instance(const void* instance) const override {
    return host_->on_instance(instance);
  }
  bool push_region(std::string_view /*name*/, std::string_view /*detail*/) override { return false; }
  void pop_region() override {}
  const void* tool() const override { return nullptr; }

 private:
  std::string name_ = has_fault("renamed") ? "cuda-sm120" : own_name();
  ModuleInfo info_{};
  Module* host_ = nullptr;
};

Module* the_module() {
  static StandInModule module;
  return &module;
}

[[gnu::constructor]] void on_load() {
  stand_in::log("loaded " + own_name());
}

}  // namespace
}  // namespace psifos::kernels

extern "C" const psifos::kernels::Entry* psifos_kernels_entry() {
  using psifos::kernels::has_fault;
  static const psifos::kernels::Entry entry{
      psifos::kernels::interface_version + (has_fault("interface") ? 1 : 0),
      has_fault("version") ? "0.0.1" : PSIFOS_VERSION, psifos::kernels::the_module};
  return &entry;
}

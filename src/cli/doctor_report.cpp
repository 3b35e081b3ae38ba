#include "cli/doctor_report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <psifos_build_info.hpp>

#include "base/units.hpp"
#include "cli/doctor_checks.hpp"
#include "cli/forked_child.hpp"
#include "machine/cgroup.hpp"
#include "machine/driver.hpp"
#include "machine/environment.hpp"
#include "machine/node_json.hpp"
#include "machine/problem_error.hpp"
#include "machine/slurm.hpp"
#include "machine/start.hpp"

namespace psifos::cli {
namespace {

using machine::Card;
using machine::Problem;

constexpr const char* as_error = "error";
constexpr const char* as_warning = "warning";
constexpr const char* as_note = "note";

template <class Value>
void set_if_present(Json& object, const char* key, const std::optional<Value>& value) {
  if (value) object[key] = *value;
}

Json describe_build() {
  Json build = Json::object();
  for (const auto& fact : build_info::facts) build[fact.name] = fact.value;
  return build;
}

Json describe_limits() {
  const machine::CgroupLimits cgroup = machine::read_cgroup_limits();
  const machine::SlurmLimits slurm = machine::read_slurm_limits();
  Json limits = Json::object();
  set_if_present(limits, "cgroup_memory_bytes", cgroup.memory_bytes);
  set_if_present(limits, "cgroup_cpus", cgroup.cpus);
  set_if_present(limits, "slurm_job", slurm.job);
  set_if_present(limits, "slurm_memory_bytes", slurm.memory_bytes);
  set_if_present(limits, "slurm_cpus", slurm.cpus);
  if (slurm.tasks > 1) limits["slurm_tasks"] = slurm.tasks;
  return limits;
}

/// Only these are shown, since the report is meant to be pasted in public.
Json describe_environment() {
  Json environment = Json::object();
  for (const char* name :
       {"PSIFOS_MODULE_PATH", "PSIFOS_LAPACK_LIBRARY", "PSIFOS_CUBLAS_LIBRARY", "PSIFOS_CUSOLVER_LIBRARY",
        "PSIFOS_TASKS_PER_NODE", "LD_LIBRARY_PATH", "LD_PRELOAD", "CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER",
        "OMP_NUM_THREADS", "OMP_THREAD_LIMIT", "OMP_PROC_BIND", "OMP_PLACES", "OMP_WAIT_POLICY",
        "KOKKOS_TOOLS_LIBS"}) {
    set_if_present(environment, name, machine::variable(name));
  }
  return environment;
}

/// What a child process answers: the entry as far as `step` got, and the problem that stopped it.
std::string attempt(const std::string& doing, Json entry, const std::function<void(Json&)>& step) {
  try {
    step(entry);
  } catch (const machine::ProblemError& failure) {
    entry["problem"] = failure.problem();
  } catch (const std::exception& failure) {
    entry["problem"] =
        Problem{.code = "check-failed",
                .cause = fmt::format("{} failed ({})", doing, failure.what()),
                .fix = "try another node, and if it fails there too, send this report as a bug"};
  }
  return entry.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::optional<Problem> problem_in(const Json& entry) {
  if (!entry.contains("problem")) return {};
  return entry["problem"].get<Problem>();
}

bool is_malfunction(const Problem& problem) {
  return problem.code == "crash" || problem.code == "hang" || problem.code == "check-failed" ||
         problem.code == "wrong-result";
}

class Diagnosis {
 public:
  explicit Diagnosis(double seconds_per_step) : seconds_per_step_(seconds_per_step) {
    node_.host = machine::host();
    examine_host();
    examine_lapack();
    examine_driver();
    examine_cards();
    if (node_.gpu.card) examine_gpu_solver();
    examine_modules();
    examine_environment();
  }

  Json report() const {
    Json report = node_;
    report["version"] = PSIFOS_VERSION;
    report["healthy"] = healthy_;
    report["build"] = describe_build();
    report["limits"] = describe_limits();
    report["environment"] = describe_environment();
    report["module_folders"] = machine::module_folders();
    report["modules"] = modules_;
    report["lapack"] = lapack_;
    report["gpu_solver"] = gpu_solver_;
    report["driver"] = driver_;
    report["gpu_present"] = gpu_present_;
    report["cards"] = cards_;
    report["checks"] = checks_;
    report["findings"] = findings_;
    return report;
  }

 private:
  Json in_child(const std::string& doing, Json entry, const std::function<void(Json&)>& step) const {
    const machine::ChildEnd child =
        run_forked([&] { return attempt(doing, entry, step); }, seconds_per_step_);
    if (child.exited_with(0) && !child.output.empty()) return Json::parse(child.output);
    const std::string cause = fmt::format("the process {} {}", doing, child.description());
    entry["problem"] =
        child.hung_for
            ? Problem{.code = "hang",
                      .cause = cause,
                      .fix = "see whether nvidia-smi hangs too; on a slow node, raise --time-limit"}
            : Problem{.code = "crash",
                      .cause = cause,
                      .fix = "build again in an empty folder, and if it persists, send this report as a bug"};
    return entry;
  }

  void find(std::string_view severity, const Problem& problem) {
    if (severity == as_error) healthy_ = false;
    const auto is_same = [&](const Json& finding) { return finding["cause"] == problem.cause; };
    if (std::any_of(findings_.begin(), findings_.end(), is_same)) return;
    Json finding = {{"severity", severity}};
    finding.update(problem);
    findings_.push_back(std::move(finding));
  }

  void record_check(Json check) {
    check["passed"] = !check.contains("problem");
    check.erase("card");
    checks_.push_back(std::move(check));
  }

  void examine_host() {
    const Json check = in_child("checking the CPU", {{"backend", "cpu"}}, check_host);
    record_check(check);
    if (const auto problem = problem_in(check)) return find(as_error, *problem);

    if (check["space"] == "Serial" && node_.host.threads > 1) {
      find(as_warning,
           {.code = "serial-kokkos",
            .cause = fmt::format("the host module's Kokkos has no OpenMP, so it uses 1 of {} threads",
                                 node_.host.threads),
            .fix = "build against a Kokkos with Kokkos_ENABLE_OPENMP=ON"});
    }
    const auto is_used = [&](const machine::ModuleFile& file) { return check["module"] == file.name; };
    const auto used = std::ranges::find_if(files_, is_used);
    if (used != files_.end() && used->vector_bits < node_.host.vector_bits) {
      find(as_note, {.code = "narrow-host-module",
                     .cause = fmt::format("this CPU has {}-bit vectors, but the best module that loads is {}",
                                          node_.host.vector_bits, used->name),
                     .fix = "install all of the host modules for full speed"});
    }
  }

  void examine_lapack() {
    lapack_ = in_child("loading BLAS and LAPACK", Json::object(), inspect_lapack);
    if (const auto problem = problem_in(lapack_)) find(as_warning, *problem);
  }

  void examine_gpu_solver() {
    gpu_solver_ = in_child("loading cuBLAS and cuSOLVER", Json::object(), inspect_gpu_solver);
    if (const auto problem = problem_in(gpu_solver_)) find(as_warning, *problem);
  }

  void examine_driver() {
    driver_ = in_child("starting the NVIDIA driver", Json::object(), inspect_driver);
    cards_ = driver_.value("cards", std::vector<Card>());
    driver_.erase("cards");
    const auto problem = problem_in(driver_);
    if (!problem) return;

    node_.gpu.problem = *problem;
    // Only a driver that has found a card gets far enough to mismatch the kernel's, crash or hang.
    gpu_present_ =
        machine::has_nvidia_hardware() || problem->code == "driver-mismatch" || is_malfunction(*problem);
    const bool is_ordinary = problem->code == "no-driver" || problem->code == "no-device";
    find(gpu_present_ ? as_error : is_ordinary ? as_note : as_warning, *problem);
  }

  void examine_cards() {
    std::vector<Problem> problems;
    for (Card& card : cards_) {
      gpu_present_ = true;
      examine_properties(card);
      const Json check =
          in_child("checking " + machine::describe_card(card), {{"backend", "cuda"}, {"device", card.device}},
                   [&](Json& entry) { check_card(entry, card.device); });
      record_check(check);
      card = check.value("card", card);
      if (const auto problem = problem_in(check)) {
        problems.push_back(*problem);
      } else if (!node_.gpu.card) {
        node_.gpu.card = card;
      }
    }
    if (!problems.empty()) node_.gpu.problem = problems.front();
    // Runs pass over a card that they cannot use, but not over one that malfunctions.
    for (const Problem& problem : problems) {
      find(node_.gpu.card && !is_malfunction(problem) ? as_warning : as_error, problem);
    }
  }

  void examine_properties(const Card& card) {
    constexpr std::uint64_t smallest_memory = 256 << 20;
    if (card.multiprocessors > 1 && card.total_bytes >= smallest_memory && card.sm >= 30) return;
    find(as_warning, {.code = "implausible-card",
                      .cause = fmt::format("{} reports implausible properties: {} multiprocessor(s) and {}",
                                           machine::describe_card(card), card.multiprocessors,
                                           format_bytes(static_cast<double>(card.total_bytes))),
                      .fix = "compare with nvidia-smi -q, and check which libcuda was loaded"});
  }

  void examine_modules() {
    for (const machine::ModuleFile& file : files_) {
      Json entry = {{"name", file.name}, {"path", file.path}};
      if (file.sm != 0) entry["sm"] = file.sm;
      if (file.vector_bits > node_.host.vector_bits) {
        entry["not_loaded"] = "it needs a newer CPU";
      } else if (file.sm != 0 && driver_.contains("problem") && !driver_.contains("library")) {
        entry["not_loaded"] = "it needs a working driver";
      } else {
        entry = in_child("loading " + file.path, entry, [&](Json& facts) { inspect_module(facts, file); });
      }
      if (const auto problem = problem_in(entry)) find(as_warning, *problem);
      if (entry.contains("cuda_headers")) examine_toolkit(file, entry);
      modules_.push_back(std::move(entry));
    }
  }

  void examine_toolkit(const machine::ModuleFile& file, const Json& entry) {
    const std::string compiler = entry["cuda_compiler"];
    const std::string headers = entry["cuda_headers"];
    const std::string runtime = entry.value("cuda_runtime", headers);
    if (compiler == headers && runtime == headers) return;
    find(as_warning, {.code = "mixed-toolkits",
                      .cause = fmt::format("{} mixes CUDA toolkits: nvcc {}, headers {}, runtime {}",
                                           file.path, compiler, headers, runtime),
                      .fix = "build it again in an empty folder, with only one toolkit on the search paths"});
  }

  void examine_environment() {
    for (const char* name : machine::ignored_variables) {
      if (!machine::variable(name)) continue;
      find(as_note, {.code = "ignored-variable",
                     .cause = fmt::format("{} is set, but Psifos ignores it", name),
                     .fix = "use --threads, --device, CUDA_VISIBLE_DEVICES or KOKKOS_TOOLS_LIBS instead"});
    }
  }

  double seconds_per_step_;
  std::vector<machine::ModuleFile> files_ = machine::find_modules();
  machine::Node node_;
  std::vector<Card> cards_;
  bool gpu_present_ = false;
  bool healthy_ = true;
  Json lapack_;
  Json gpu_solver_ = Json::object();
  Json driver_;
  Json modules_ = Json::array();
  Json checks_ = Json::array();
  Json findings_ = Json::array();
};

}  // namespace

Json diagnose(double seconds_per_step) {
  return Diagnosis(seconds_per_step).report();
}

}  // namespace psifos::cli

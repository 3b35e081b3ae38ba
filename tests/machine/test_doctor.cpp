#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "machine/driver.hpp"
#include "machine/installation.hpp"
#include "machine/module_files.hpp"

namespace psifos::test {
namespace {

using Json = nlohmann::json;
using ::testing::HasSubstr;
using ::testing::Not;

class Doctor : public ::testing::Test {
 protected:
  Doctor() { site.add_module("cuda-sm90"); }

  /// Fills `report`, and returns the exit status.
  int examine(const char* time_limit = "60") {
    const ProcessResult result = site.psifos({"doctor", "--json", "--time-limit", time_limit});
    EXPECT_EQ(result.err, "");
    report = Json::parse(result.out);
    EXPECT_EQ(report["healthy"], result.status == 0);
    return result.status;
  }

  /// "SEVERITY: CAUSE; FIX" for each finding with this code.
  std::string findings(const std::string& code) const {
    std::string text;
    for (const Json& finding : report["findings"]) {
      if (finding["code"] != code) continue;
      text +=
          finding.value("severity", "") + ": " + finding.value("cause", "") + "; " + finding.value("fix", "");
    }
    return text;
  }

  Installation site;
  Json report;
};

TEST_F(Doctor, DescribesAndChecksAWorkingNode) {
  site.variables["STAND_IN_CARDS"] = "sm=90 free=70000";
  site.variables["SLURM_MEM_PER_NODE"] = "2048";
  EXPECT_EQ(examine(), 0);
  EXPECT_EQ(report["format"], 1);
  EXPECT_FALSE(report["build"].empty());
  EXPECT_EQ(report["limits"]["slurm_memory_bytes"], 2ULL << 30);
  EXPECT_EQ(report["driver"]["library"], site.folder.path().string() + "/driver/libcuda.so.1");
  EXPECT_EQ(report["driver"]["cuda_version"], "12.9");
  EXPECT_EQ(report["gpu"]["card"]["free_bytes"], 70000ULL << 20);
  EXPECT_EQ(report["modules"][0]["cuda_runtime"], "12.9");
  ASSERT_EQ(report["checks"].size(), 2);
  for (const Json& check : report["checks"]) EXPECT_EQ(check["passed"], true);
  EXPECT_THAT(site.log(), HasSubstr("allocated\nstopped cuda-sm90"));
}

TEST_F(Doctor, SaysTheSameInText) {
  site.variables["STAND_IN_CARDS"] = "sm=86";
  site.variables["SECRET_TOKEN"] = "hunter2";
  const ProcessResult result = site.psifos({"doctor"});
  EXPECT_EQ(result.status, 4);
  for (const char* words : {"Stand-in 86", "80 GiB", "cuda-sm90", "4.6.01", "driver/libcuda.so.1",
                            "error [no-module-for-card]", "fix: build with", "Not healthy"}) {
    EXPECT_THAT(result.out, HasSubstr(words));
  }
  EXPECT_THAT(result.out, Not(HasSubstr("hunter2")));
}

class DoctorOnUnusableGpu : public Doctor, public ::testing::WithParamInterface<Breakage> {};

TEST_P(DoctorOnUnusableGpu, GivesCauseAndFixAndFailsOnlyIfThereIsACard) {
  const Breakage& breakage = GetParam();
  breakage.apply(site);
  const int status = examine();
  EXPECT_THAT(findings(breakage.code), HasSubstr(breakage.cause));
  EXPECT_THAT(findings(breakage.code), HasSubstr(breakage.fix));
  EXPECT_EQ(report["gpu"]["problem"]["code"], breakage.code);
  EXPECT_EQ(report["checks"][0]["passed"], true);

  const bool has_card = !report["cards"].empty() || std::string(breakage.code) == "driver-mismatch" ||
                        machine::has_nvidia_hardware();
  EXPECT_EQ(status, has_card ? 4 : 0);
}

INSTANTIATE_TEST_SUITE_P(Each, DoctorOnUnusableGpu, ::testing::ValuesIn(breakages()),
                         ::testing::PrintToStringParamName());

TEST_F(Doctor, ReportsAnAbortWithItsLastWords) {
  site.variables["STAND_IN_FAULT"] = "abort";
  EXPECT_EQ(examine(), 4);
  EXPECT_THAT(findings("crash"), HasSubstr("device 0 (Stand-in 90, sm_90) died of signal 6"));
  EXPECT_THAT(findings("crash"), HasSubstr("likely mismatch of architecture"));
}

TEST_F(Doctor, ReportsAnAbortAtExit) {
  site.variables["STAND_IN_FAULT"] = "abort-at-exit";
  EXPECT_EQ(examine(), 4);
  EXPECT_THAT(findings("crash"), HasSubstr("signal 6"));
}

TEST_F(Doctor, OutlivesADriverThatCrashesOrHangs) {
  site.variables["STAND_IN_INIT"] = "crash";
  EXPECT_EQ(examine(), 4);
  EXPECT_THAT(findings("crash"), HasSubstr("starting the NVIDIA driver died"));
  site.variables["STAND_IN_INIT"] = "hang";
  EXPECT_EQ(examine("0.5"), 4);
  EXPECT_THAT(findings("hang"), HasSubstr("starting the NVIDIA driver gave no answer in 0.5 s"));
}

TEST_F(Doctor, CatchesASlightlyWrongResult) {
  site.variables["STAND_IN_FAULT"] = "wrong-sum";
  EXPECT_EQ(examine(), 4);
  EXPECT_THAT(findings("wrong-result"), HasSubstr("error: cuda-sm90 gave a wrong result"));
  EXPECT_FALSE(report["gpu"].contains("card"));
}

std::vector<std::string> runnable_host_modules() {
  const auto built = machine::find_modules({build_folder() / "lib/psifos"});
  std::vector<std::string> names;
  for (const auto& file : machine::modules_for_cpu(built, machine::host().vector_bits))
    names.push_back(file.name);
  return names;
}

/// The width of the vectors and the size of the cache decide where in memory each amplitude lies.
class DoctorOnEveryLayout : public Doctor,
                            public ::testing::WithParamInterface<std::tuple<std::string, int>> {
 protected:
  DoctorOnEveryLayout() {
    const auto& [module, l2_kibibytes] = GetParam();
    real_module = build_folder() / "lib/psifos" / ("psifos-" + module + ".so");
    site.remove_host_modules();
    site.variables["STAND_IN_CARDS"] = "";
    site.variables["STAND_IN_HOST_MODULE"] = real_module;
    site.variables["HWLOC_SYNTHETIC"] = "l2:2(size=" + std::to_string(1024 * l2_kibibytes) + ") core:1 pu:1";
  }

  std::filesystem::path real_module;
};

TEST_P(DoctorOnEveryLayout, PassesTheRealModule) {
  std::filesystem::create_symlink(real_module, site.folder.path() / "lib/psifos" / real_module.filename());
  examine();
  EXPECT_EQ(report["host"]["l2_bytes"], 1024 * std::get<1>(GetParam()));
  EXPECT_EQ(report["checks"][0]["module"], std::get<0>(GetParam()));
  EXPECT_EQ(report["checks"][0]["passed"], true) << report["findings"];
}

TEST_P(DoctorOnEveryLayout, CatchesOneWrongNumberWhereverItLies) {
  site.add_module("host");
  const std::map<std::string, std::string> symptoms{
      {"wrong-modulus", "double precision: amplitude"}, {"wrong-phase", "double precision: amplitude"},
      {"not-a-number", "double precision: amplitude"},  {"wrong-in-single", "single precision: amplitude"},
      {"wrong-sum", "double precision: probability"},   {"wrong-shot", "impossible outcome"}};
  for (const auto& [fault, symptom] : symptoms) {
    for (const char* place : {"0", "0.37", "1"}) {
      site.variables["STAND_IN_FAULT"] = fault;
      site.variables["STAND_IN_PLACE"] = place;
      EXPECT_EQ(examine(), 4) << fault << " at " << place;
      EXPECT_THAT(findings("wrong-result"), HasSubstr(symptom)) << fault << " at " << place;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, DoctorOnEveryLayout,
                         ::testing::Combine(::testing::ValuesIn(runnable_host_modules()),
                                            ::testing::Values(64, 2048)),
                         [](const auto& layout) {
                           std::string name = std::get<0>(layout.param);
                           std::ranges::replace(name, '-', '_');
                           return name + "_" + std::to_string(std::get<1>(layout.param)) + "KiB";
                         });

TEST_F(Doctor, ReportsAFailedKernel) {
  site.variables["STAND_IN_FAULT"] = "sticky";
  EXPECT_EQ(examine(), 4);
  EXPECT_THAT(findings("check-failed"), HasSubstr("stand_in::pass"));
}

TEST_F(Doctor, OnlyWarnsOfWhatDoesNotStopARun) {
  site.variables["STAND_IN_CARDS"] = "sm=75,sm=90 multiprocessors=1";
  site.variables["STAND_IN_FAULT"] = "other-runtime";
  site.variables["KOKKOS_VISIBLE_DEVICES"] = "0";
  site.add_module("cuda-sm80", "needs_library");
  EXPECT_EQ(examine(), 0);
  EXPECT_EQ(report["gpu"]["card"]["device"], 1);
  EXPECT_THAT(findings("no-module-for-card"), HasSubstr("warning: no CUDA module suits device 0"));
  EXPECT_THAT(findings("implausible-card"), HasSubstr("1 multiprocessor"));
  EXPECT_THAT(findings("mixed-toolkits"), HasSubstr("headers 12.9, runtime 11.8"));
  EXPECT_THAT(findings("missing-library"), HasSubstr("psifos-cuda-sm80.so"));
  EXPECT_THAT(findings("ignored-variable"), HasSubstr("KOKKOS_VISIBLE_DEVICES"));
}

TEST_F(Doctor, GivesAnIntegratedCardWhatTheHostHasAvailable) {
  site.variables["STAND_IN_CARDS"] = "sm=90 free=5 total=300 integrated=1";
  EXPECT_EQ(examine(), 0);
  EXPECT_EQ(report["gpu"]["card"]["free_bytes"], 300 << 20);
}

TEST_F(Doctor, NamesItsLapackOrWarnsThatThereIsNone) {
  const std::string stand_ins = build_folder() / "lib/stand-ins";
  site.variables["STAND_IN_CARDS"] = "";
  examine();
  EXPECT_TRUE(std::filesystem::exists(report["lapack"].value("library", ""))) << report["lapack"];
  EXPECT_EQ(findings("no-lapack"), "");
  site.variables["PSIFOS_LAPACK_LIBRARY"] = "libabsent.so";
  examine();
  EXPECT_THAT(findings("no-lapack"),
              ::testing::ContainsRegex("warning: .*no libabsent.so.*install OpenBLAS"));
  site.variables["PSIFOS_LAPACK_LIBRARY"] = stand_ins + "/dependency.so";
  examine();
  EXPECT_THAT(findings("no-lapack"), HasSubstr("dependency.so lacks some"));
}

TEST_F(Doctor, NamesTheGpuLibraryThatIsMissingOrTooOld) {
  const std::string stand_in = build_folder() / "lib/stand-ins/gpu_blas.so";
  site.variables["PSIFOS_CUBLAS_LIBRARY"] = "libabsent.so";
  EXPECT_EQ(examine(), 0);
  EXPECT_THAT(findings("no-gpu-solver"), ::testing::ContainsRegex("warning: .*need cuBLAS.*no libabsent.so"));
  site.variables["PSIFOS_CUBLAS_LIBRARY"] = site.variables["PSIFOS_CUSOLVER_LIBRARY"] = stand_in;
  EXPECT_EQ(examine(), 0);
  EXPECT_THAT(findings("no-gpu-solver"),
              ::testing::ContainsRegex("need cuSOLVER.*gpu_blas.so is too old.*PSIFOS_CUSOLVER_LIBRARY"));
  site.variables["STAND_IN_CARDS"] = "";
  examine();
  EXPECT_EQ(findings("no-gpu-solver"), "");
}

TEST_F(Doctor, NotesAHostModuleThatWastesTheCpu) {
  site.remove_host_modules();
  site.add_module("host");
  EXPECT_EQ(examine(), 0);
  EXPECT_EQ(findings("serial-kokkos").empty(), report["host"]["threads"] == 1);
  EXPECT_EQ(findings("narrow-host-module").empty(), report["host"]["vector_bits"] == 128);
}

TEST_F(Doctor, FailsWithoutAHostModule) {
  site.remove_host_modules();
  EXPECT_EQ(examine(), 4);
  EXPECT_THAT(findings("no-host-module"), HasSubstr("error: "));
}

TEST_F(Doctor, DescribesANodeThatExplainPlansForElsewhere) {
  ASSERT_EQ(examine(), 0);
  const Installation login_node;
  const ProcessResult result =
      login_node.psifos({"explain", "-", "--json", "--engine", "dense", "--machine",
                         login_node.folder.write("node.json", report.dump())},
                        "OPENQASM 2.0; include \"qelib1.inc\"; qreg q[32]; h q; t q; cx q[0],q[31];");
  ASSERT_EQ(result.status, 0) << result.err;
  EXPECT_EQ(Json::parse(result.out)["plan"]["regions"][0]["backend"], "cuda");
  EXPECT_EQ(login_node.log(), "");
}

}  // namespace
}  // namespace psifos::test

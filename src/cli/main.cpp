#include <exception>
#include <new>
#include <string>

#include "cli/command.hpp"
#include "cli/dispatch.hpp"
#include "cli/interrupt.hpp"
#include "cli/output.hpp"
#include "psifos/errors.hpp"

namespace psifos::cli {
namespace {

int fail(int status, std::string_view message) {
  report("error", message);
  return status;
}

int run_to_status(int argc, const char* const* argv) {
  try {
    return dispatch(argc, argv);
  } catch (const InputError& error) {
    return fail(exit_status::bad_input, error.what());
  } catch (const LimitError& error) {
    return fail(exit_status::over_limit, error.what());
  } catch (const std::bad_alloc&) {
    return fail(exit_status::over_limit, "the host ran out of memory");
  } catch (const DeviceError& error) {
    return fail(exit_status::device_failed, error.what());
  } catch (const WriteError& error) {
    return fail(exit_status::write_failed, error.what());
  } catch (const Stopped& stop) {
    report("note", stop.what());
    return exit_status::stopped;
  } catch (const Cancelled&) {
    return exit_status::interrupted;
  } catch (const std::exception& error) {
    return fail(exit_status::bug, std::string(error.what()) + "\nThis is a bug in Psifos; please report it.");
  }
}

}  // namespace
}  // namespace psifos::cli

int main(int argc, char** argv) {
  psifos::cli::reserve_closed_streams();
  psifos::cli::install_signal_handlers();
  return psifos::cli::run_to_status(argc, argv);
}

#include "kubeclient/stop_signal.h"

#include <pthread.h>

#include <csignal>

namespace platoon::kube {

StopSignal::StopSignal() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  waiter_ = std::thread([this, signals] {
    int signal = 0;
    sigwait(&signals, &signal);
    source_.request_stop();
  });
}

StopSignal::~StopSignal() {
  pthread_kill(waiter_.native_handle(), SIGINT);
  waiter_.join();
}

}  // namespace platoon::kube

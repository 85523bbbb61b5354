// A QuickFIX initiator that a test drives by lines: "logon", "logout", or a message's fields with
// '|' between them. It prints each message that QuickFIX accepts, and each Reject that it sends.

#include <quickfix/Application.h>
#include <quickfix/FileStore.h>
#include <quickfix/Session.h>
#include <quickfix/SocketInitiator.h>

#include <algorithm>
#include <iostream>
#include <mutex>

static void print(const std::string& label, std::string text = "") {
  static std::mutex turn;
  std::lock_guard<std::mutex> lock(turn);
  std::replace(text.begin(), text.end(), '\x01', '|');
  std::cout << label << ' ' << text << std::endl;
}

struct Member : FIX::NullApplication {
  FIX::Dictionary settings;

  void onLogon(const FIX::SessionID&) { print("logon"); }
  void onLogout(const FIX::SessionID&) { print("logout"); }
  void fromApp(const FIX::Message& message, const FIX::SessionID&) throw() {
    print("heard", message.toString());
  }
  void toAdmin(FIX::Message& message, const FIX::SessionID&) {
    const std::string type = message.getHeader().getField(35);
    if (type == "A") {
      message.setField(553, settings.getString("Username"));
      message.setField(554, settings.getString("Password"));
    } else if (type == "3") {
      print("rejected", message.toString());
    }
  }
};

int main(int, char** arguments) {
  FIX::SessionSettings settings(arguments[1]);
  const FIX::SessionID id = *settings.getSessions().begin();
  Member member;
  member.settings = settings.get(id);
  FIX::DataDictionary dictionary(member.settings.getString("DataDictionary"));
  FIX::FileStoreFactory stores(settings);
  FIX::SocketInitiator initiator(member, stores, settings);
  initiator.start();
  FIX::Session* session = FIX::Session::lookupSession(id);
  for (std::string line; std::getline(std::cin, line);) {
    if (line == "logon") {
      session->logon();
    } else if (line == "logout") {
      session->logout();
    } else {
      line = "8=FIX.4.4|9=0|" + line + "|10=000|";
      std::replace(line.begin(), line.end(), '|', '\x01');
      FIX::Message message(line, dictionary, false);
      session->send(message);
    }
  }
  initiator.stop(true);
}

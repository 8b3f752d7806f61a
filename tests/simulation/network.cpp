#include "tests/simulation/network.h"

namespace hopd::test {

void Network::connect(Rank one, Rank other) {
  ++connections_;
  for (Way* way : {&ways_[one][other], &ways_[other][one]}) {
    way->connection = connections_;
    way->events.push_back({connections_});
  }
}

void Network::cut(Rank one, Rank other, Random& random) {
  if (!is_up(one, other)) return;
  for (Way* way : {&ways_[one][other], &ways_[other][one]}) {
    way->connection = 0;
    for (std::size_t lost = random() % (way->events.size() + 1);
         lost > 0 && way->events.back().message; --lost)
      way->events.pop_back();
    way->events.emplace_back();
  }
}

void Network::crash(Rank rank, Random& random) {
  for (Rank other = 0; other < kRanks; ++other) {
    cut(rank, other, random);
    ways_[other][rank].events.clear();
    ways_[rank][other].believed = 0;
  }
}

void Network::send(Rank from, Rank to, daemon::PeerMessage message) {
  Way& way = ways_[from][to];
  if (from == to || (way.connection != 0 && way.believed == way.connection))
    way.events.push_back({0, std::move(message)});
}

void Network::deliver(Rank from, Rank to, daemon::Environment::Observer& observer, bool repeats) {
  std::deque<Event>& events = ways_[from][to].events;
  Event event = std::move(events.front());
  events.pop_front();
  if (!event.message) {
    ways_[to][from].believed = event.opens;
    return event.opens != 0 ? observer.on_connected(from)
                            : observer.on_lost(from, "it was cut off");
  }
  if (repeats) {
    daemon::PeerMessage copy{{peers::EnvelopeT(*event.message)}, {}};
    copy.payload.copy(event.message->payload);
    events.push_front({0, std::move(copy)});
  }
  observer.on_message(from, std::move(*event.message));
}

}  // namespace hopd::test

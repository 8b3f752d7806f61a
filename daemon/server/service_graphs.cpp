// The part of the Service that has its workers load, update and look into graphs.
#include <fmt/format.h>

#include "daemon/cluster/cluster.h"
#include "daemon/common/current_error.h"
#include "daemon/server/describe.h"
#include "daemon/server/id_requests.h"
#include "daemon/server/service.h"
#include "daemon/version/fold.h"

namespace hopd::daemon {

void Service::dispatch_to_worker(Session& session, const wire::Request& request,
                                 const Message& message) {
  const std::uint64_t id = request.id();
  const std::uint64_t client = session.id();
  const User user = session.user();
  const auto on_loader = [&](std::uint64_t handle, std::function<WorkerReply()> work) {
    on_worker(loader_thread_, session, id, handle, message, std::move(work));
  };
  const auto add_to_load = [&](const auto& piece) {
    on_loader(piece.handle(), [this, client, &piece] {
      loader_.add(client, piece);
      return WorkerReply{reply_of(wire::DoneT{})};
    });
  };
  switch (request.body_type()) {
    case wire::RequestBody::DropGraph:
      return on_loader(0, [this, user, &drop = body_as<wire::DropGraph>(request)] {
        loader_.drop(user, std::string(protocol::text_of(drop.name())));
        return WorkerReply{reply_of(wire::DoneT{})};
      });
    case wire::RequestBody::BeginLoad: {
      const auto& begin = body_as<wire::BeginLoad>(request);
      release_later(session.open_handle(begin.handle(), nullptr));
      return on_loader(begin.handle(), [this, client, user, &begin] {
        const LoadTarget::Start start = loader_.begin(client, user, begin);
        return WorkerReply{start.later ? reply_of(wire::LaterT{}) : reply_of(wire::DoneT{}),
                           start.loaded};
      });
    }
    case wire::RequestBody::LoadBook:
      return add_to_load(body_as<wire::LoadBook>(request));
    case wire::RequestBody::LoadEdges:
      return add_to_load(body_as<wire::LoadEdges>(request));
    case wire::RequestBody::LoadArray:
      return add_to_load(body_as<wire::LoadArray>(request));
    case wire::RequestBody::LoadShare:
      return load_share(session, id, body_as<wire::LoadShare>(request), message);
    case wire::RequestBody::CommitLoad: {
      const auto& commit = body_as<wire::CommitLoad>(request);
      return on_loader(commit.handle(), [this, client, user, &commit] {
        return WorkerReply{.graph = loader_.commit(client, user, commit)};
      });
    }
    case wire::RequestBody::UpdatePiece: {
      const auto& piece = body_as<wire::UpdatePiece>(request);
      if (piece.first() != nullptr) release_later(session.open_handle(piece.handle(), nullptr));
      return on_worker(
          updater_thread_, session, id, piece.handle(), message, [this, client, user, &piece] {
            try {
              return WorkerReply{reply_of(wire::DoneT{}), intake_.add(client, user, piece)};
            } catch (const Error& error) {
              if (error.code() != ErrorCode::graph_gone) throw;
              return WorkerReply{reply_of(wire::LaterT{})};
            }
          });
    }
    default:
      throw Error(ErrorCode::bad_message,
                  fmt::format("this daemon takes no request of type {} here. Use a client of the "
                              "same release.",
                              static_cast<int>(request.body_type())));
  }
}

void Service::load_share(Session& session, std::uint64_t id, const wire::LoadShare& share,
                         const Message& message) {
  const bool is_here = cluster_ == nullptr || share.rank() == config_.cluster.rank;
  on_worker(is_here ? loader_thread_ : forwarder_thread_, session, id, 0, message,
            [this, is_here, user = session.user().uid, &share] {
              is_here ? loader_.add_share(user, share)
                      : cluster_->control().forward(
                            share.rank(), user,
                            std::as_bytes(protocol::bytes_of(protocol::packed(
                                *std::unique_ptr<wire::LoadShareT>(share.UnPack())))));
              return WorkerReply{reply_of(wire::DoneT{})};
            });
}

// What is sure to be quick is answered at once, which saves two wake-ups.
void Service::look_up(Session& session, const wire::Request& request, const Message& message) {
  const auto answer = [&](bool is_quick, Worker& worker, std::function<WorkerReply()> work) {
    is_quick ? finish_work(session, request.id(), 0, work())
             : on_worker(worker, session, request.id(), 0, message, std::move(work));
  };
  const auto answer_about_ids = [&](const auto& asked) {
    const GraphPtr graph = graph_for(session, asked.graph());
    answer(is_quick(*graph, asked), lookup_thread_,
           [graph, &asked] { return WorkerReply{reply_of(answer_to(*graph, asked))}; });
  };
  if (request.body_type() == wire::RequestBody::FindIds)
    return answer_about_ids(body_as<wire::FindIds>(request));
  if (request.body_type() == wire::RequestBody::GetIds)
    return answer_about_ids(body_as<wire::GetIds>(request));
  const auto& asked = body_as<wire::PrepareArray>(request);
  const GraphPtr graph = graph_for(session, asked.graph());
  const wire::ArraySpec* const spec = asked.array();
  if (spec == nullptr) throw Error(ErrorCode::bad_message, "the request names no array.");
  const Graph::ArrayKey key(protocol::text_of(spec->name()), spec->domain(), spec->owner());
  answer(graph->manifest().updates == 0, array_thread_, [this, graph, key] {
    return WorkerReply{.body = reply_of(wire::PreparedArrayT{}),
                       .array = array_to_map(*graph, key, hardware_.host_graphs)};
  });
}

void Service::close_handle(Session& session, std::uint64_t handle) {
  if (!session.has_handle(handle)) return;
  if (GraphPtr graph = session.close_handle(handle)) return release_later(std::move(graph));
  loader_thread_.post([this, client = session.id(), handle] { loader_.abandon(client, handle); });
  updater_thread_.post([this, client = session.id(), handle] { intake_.abandon(client, handle); });
}

// The task holds `message`, so `work` may refer to the request inside it.
void Service::on_worker(Worker& worker, Session& session, std::uint64_t id, std::uint64_t handle,
                        const Message& message, std::function<WorkerReply()> work) {
  const ReplyTo reply_to = session.enqueue(id, message.size(), most_queued_bytes_);
  worker.post([this, reply_to, handle, message, work = std::move(work)] {
    const auto answer = std::make_shared<WorkerReply>();
    try {
      *answer = work();
    } catch (const std::exception&) {
      answer->body = reply_of(describe(current_error()));
    }
    tasks_.post([this, reply_to, handle, answer] {
      const auto found = sessions_.find(reply_to.client);
      if (found == sessions_.end()) return reclaimer_.dispose(std::move(*answer));
      found->second.dequeue(reply_to);
      finish_work(found->second, reply_to.request, handle, std::move(*answer));
    });
  });
}

void Service::finish_work(Session& session, std::uint64_t id, std::uint64_t handle,
                          WorkerReply answer) {
  if (answer.graph) answer.body = reply_of(info_of(*answer.graph));
  if (answer.graph && session.has_handle(handle))
    answer.graph = session.open_handle(handle, std::move(answer.graph));
  if (wire::PreparedArrayT* const prepared = answer.body.AsPreparedArray())
    prepared->array = session.keep_prepared(std::move(answer.array));
  reply(session, id, answer.body);
  release_later(std::move(answer.graph));
}

}  // namespace hopd::daemon

// The native methods of Shard.java. Text crosses as arrays of UTF-8, which JNI's strings are not.

#include <jni.h>

#include <array>
#include <exception>
#include <string>
#include <utility>
#include <vector>

#include "bindings/flink/native/shard.hpp"
#include "weir/error.hpp"
#include "weir/formulas.hpp"

namespace weir::flink {
namespace {

/// Unwinds to the native method, while the JVM holds an exception of its own.
struct JavaThrew {};

template <class T>
T checked(JNIEnv* java, T result) {
  if (java->ExceptionCheck() == JNI_TRUE) throw JavaThrew{};
  return result;
}

std::string from_java(JNIEnv* java, jbyteArray array) {
  const jsize size = java->GetArrayLength(array);
  std::string bytes(size, '\0');
  java->GetByteArrayRegion(array, 0, size, reinterpret_cast<jbyte*>(bytes.data()));
  return bytes;
}

std::vector<std::string> from_java(JNIEnv* java, jobjectArray arrays) {
  std::vector<std::string> all;
  for (jsize i = 0; i < java->GetArrayLength(arrays); ++i) {
    jobject array = java->GetObjectArrayElement(arrays, i);
    all.push_back(from_java(java, static_cast<jbyteArray>(array)));
    java->DeleteLocalRef(array);
  }
  return all;
}

/// Null if the JVM has thrown. At most 2 GiB.
jbyteArray to_java(JNIEnv* java, std::string_view bytes) noexcept {
  const auto size = static_cast<jsize>(bytes.size());
  jbyteArray array = java->NewByteArray(size);
  if (array != nullptr)
    java->SetByteArrayRegion(array, 0, size, reinterpret_cast<const jbyte*>(bytes.data()));
  return array;
}

jobject view_of(JNIEnv* java, std::span<std::byte> bytes) {
  return checked(java, java->NewDirectByteBuffer(bytes.data(), std::ssize(bytes)));
}

void throw_in_java(JNIEnv* java, jclass shard, const char* message, bool may_pass) noexcept {
  jmethodID fail = java->GetStaticMethodID(shard, "fail", "([BZ)V");
  jbyteArray text = fail != nullptr ? to_java(java, message) : nullptr;
  if (text != nullptr) java->CallStaticVoidMethod(shard, fail, text, may_pass);
}

/// Makes a native method of a function, so that no C++ exception reaches the JVM.
template <auto Function>
struct Native;

template <class Result, class... Arguments, Result (*Function)(JNIEnv*, Arguments...)>
struct Native<Function> {
  static Result call(JNIEnv* java, jclass shard, Arguments... arguments) noexcept {
    try {
      return Function(java, arguments...);
    } catch (const JavaThrew&) {
      return Result();
    } catch (const Error& error) {
      throw_in_java(java, shard, error.what(), error.code() == ErrorCode::kSystem);
    } catch (const std::exception& error) {
      throw_in_java(java, shard, error.what(), true);
    }
    return Result();
  }
};

template <auto Function>
JNINativeMethod native(const char* name, const char* signature) {
  return {const_cast<char*>(name), const_cast<char*>(signature),
          reinterpret_cast<void*>(&Native<Function>::call)};
}

Shard& shard_at(jlong handle) noexcept { return *reinterpret_cast<Shard*>(handle); }

/// Calls a method of Shard that fills its page, and returns a view of that.
template <auto Fill, class... Arguments>
jobject paged(JNIEnv* java, jlong handle, Arguments... arguments) {
  Shard& shard = shard_at(handle);
  (shard.*Fill)(arguments...);
  return view_of(java, shard.page().memory().first(shard.page().size()));
}

jbyteArray formulas_json(JNIEnv* java, jobjectArray key, jobjectArray select, jbyteArray where,
                         jbyteArray ttl) {
  Formulas formulas{from_java(java, key), from_java(java, select)};
  if (where != nullptr) formulas.where = from_java(java, where);
  if (ttl != nullptr) formulas.ttl = from_java(java, ttl);
  return to_java(java, formulas.json());
}

jlong open_shard(JNIEnv* java, jbyteArray json, jobjectArray names, jbyteArray kinds,
                 jlong tick_ns) {
  Schema schema;
  schema.tick = std::chrono::nanoseconds(tick_ns);
  std::vector<Column>& columns = schema.ports.emplace_back();
  const std::string kind_of = from_java(java, kinds);
  for (std::string& name : from_java(java, names))
    columns.push_back({std::move(name), static_cast<Kind>(kind_of.at(columns.size()))});
  return reinterpret_cast<jlong>(new Shard(from_java(java, json), schema));
}

void close_shard(JNIEnv* /*java*/, jlong handle) { delete &shard_at(handle); }

jlong push_rows(JNIEnv* java, jlong handle, jint rows, jint capacity, jobject cells,
                jobject present, jobject text) {
  Shard& shard = shard_at(handle);
  shard.push({static_cast<std::size_t>(rows), static_cast<std::size_t>(capacity),
              static_cast<const std::int64_t*>(java->GetDirectBufferAddress(cells)),
              static_cast<const std::uint8_t*>(java->GetDirectBufferAddress(present)),
              static_cast<const char*>(java->GetDirectBufferAddress(text))});
  return static_cast<jlong>(shard.engine().results().size());
}

jlong advance_time(JNIEnv* /*java*/, jlong handle, jlong time) {
  return static_cast<jlong>(shard_at(handle).engine().advance(time).size());
}

jlong finish_input(JNIEnv* /*java*/, jlong handle) {
  return static_cast<jlong>(shard_at(handle).engine().finish().size());
}

/// Java says which group each key is in, so that the hash is written in one place.
void collect_groups(JNIEnv* java, jlong handle, jint count, jobject groups) {
  jclass type = java->GetObjectClass(groups);
  jmethodID group_of =
      checked(java, java->GetMethodID(type, "groupOfKey", "(Ljava/nio/ByteBuffer;)I"));
  jmethodID write = checked(java, java->GetMethodID(type, "write", "(I[B)V"));

  Page page;
  jobject view = nullptr;
  std::size_t viewed_bytes = 0;
  const auto ask_java = [&](std::span<const Value> key) {
    page.clear();
    page.add(key);
    if (std::exchange(viewed_bytes, page.memory().size()) != page.memory().size()) {
      java->DeleteLocalRef(view);
      view = view_of(java, page.memory());
    }
    return static_cast<std::size_t>(checked(java, java->CallIntMethod(groups, group_of, view)));
  };

  std::vector<std::string> states = shard_at(handle).engine().collect(count, ask_java);
  for (jint group = 0; group < count; ++group) {
    const std::string state = std::move(states[group]);
    if (state.size() > INT32_MAX) {
      throw Error(ErrorCode::kLimit,
                  "a key group has more than 2 GiB of state; raise pipeline.max-parallelism");
    }
    jbyteArray bytes = checked(java, to_java(java, state));
    java->CallVoidMethod(groups, write, group, bytes);
    java->DeleteLocalRef(checked(java, bytes));
  }
}

void stage_group(JNIEnv* java, jlong handle, jbyteArray group) {
  shard_at(handle).stage(from_java(java, group));
}

jobject restore_groups(JNIEnv* java, jlong handle, jboolean afresh) {
  return paged<&Shard::restore>(java, handle,
                                afresh == JNI_TRUE ? OnChange::kStartAfresh : OnChange::kRefuse);
}

jint register_natives(JNIEnv* java) {
  constexpr const char* kGivesPage = "(J)Ljava/nio/ByteBuffer;";
  const std::array methods{
      native<formulas_json>("formulas", "([[B[[B[B[B)[B"),
      native<open_shard>("open", "([B[[B[BJ)J"),
      native<close_shard>("close", "(J)V"),
      native<push_rows>("push",
                        "(JIILjava/nio/ByteBuffer;Ljava/nio/ByteBuffer;Ljava/nio/ByteBuffer;)J"),
      native<advance_time>("advance", "(JJ)J"),
      native<finish_input>("finish", "(J)J"),
      native<paged<&Shard::list_results, jlong>>("results", "(JJ)Ljava/nio/ByteBuffer;"),
      native<paged<&Shard::list_skipped>>("skipped", kGivesPage),
      native<paged<&Shard::list_counters>>("counters", kGivesPage),
      native<paged<&Shard::describe>>("describe", kGivesPage),
      native<collect_groups>("collect", "(JILweir/flink/Shard$Groups;)V"),
      native<stage_group>("stage", "(J[B)V"),
      native<restore_groups>("restore", "(JZ)Ljava/nio/ByteBuffer;"),
  };
  jclass shard = java->FindClass("weir/flink/Shard");
  return shard == nullptr ? JNI_ERR : java->RegisterNatives(shard, methods.data(), methods.size());
}

}  // namespace
}  // namespace weir::flink

JNIEXPORT jint JNI_OnLoad(JavaVM* vm, void* /*reserved*/) {
  void* java = nullptr;
  if (vm->GetEnv(&java, JNI_VERSION_1_8) != JNI_OK) return JNI_ERR;
  return weir::flink::register_natives(static_cast<JNIEnv*>(java)) == JNI_OK ? JNI_VERSION_1_8
                                                                             : JNI_ERR;
}

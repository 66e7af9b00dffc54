#include "replay/traces/node_list.h"
#include "replay/traces/trace.h"
#include "support/matchers.h"
#include "support/test_data.h"

namespace platoon::test {
namespace {

// "name@submit+duration:membersxgpus" for each job, or the error.
std::string jobs_in(const std::string& csv) {
  const TempDir folder;
  const Result<Trace> trace = read_trace(folder.write("jobs.csv", csv));
  if (!trace) return trace.error().message;
  std::ostringstream text;
  for (const TraceJob& job : trace->jobs) {
    text << job.name << '@' << std::chrono::duration<double>(job.submit).count() << '+'
         << std::chrono::duration<double>(job.duration).count() << ':' << job.members << 'x'
         << job.gpus << job.queue << ' ';
  }
  return text.str();
}

std::string as_utf16(std::string_view ascii) {
  std::string text = "\xFF\xFE";
  for (const char c : ascii) text += {c, '\0'};
  return text;
}

const std::string kOwnHeader = "name,submit,duration,members,gpus\n";

TEST(Trace, TimesTakeDaysAndQueueNamesAreComposed) {
  EXPECT_EQ(jobs_in("name,submit,duration,members,gpus,queue\na,1d,1d1h,1,1,e\u0301\n"),
            "a@86400+90000:1x1\u00e9 ");
}

TEST(TraceReader, ReadsWhatSpreadsheetsSaveLikeTheCleanFile) {
  const std::string clean = kOwnHeader + "a,0,1234.5,2,8\nb,90,60,1,1\n";
  const std::string titled = "Jobs of March,,,,\n\n" + clean + ",,,,\n" + kOwnHeader;
  for (const std::string& csv : std::vector<std::string>{
           clean,
           "\xEF\xBB\xBF" + clean,
           as_utf16(clean),
           titled,
           "sep=;\r\nName;SUBMIT;Duration (s);Members;GPUs\r\na;0;1.234,5;2;8\r\nb;90;60;1;1",
           "gpus\tname\tsubmit\tduration\tmembers\r8\ta\t0\t1234,500\t2\r1\tb\t90\t60,0\t1\r",
           kOwnHeader + "\"a\", 0 ,\"1,234.5\",2.0,8,\nb,9E+01,1m,1,1\n",
           kOwnHeader + "a,0:00:00,0:20:34.5,2,8\nb,0:01:30,60,1,1\n",
       }) {
    EXPECT_EQ(jobs_in(csv), "a@0+1234.5:2x8 b@90+60:1x1 ") << csv;
  }
}

TEST(TraceReader, ReadsDatesInManySpellings) {
  const std::string start = kOwnHeader + "a,2024-02-01T13:00:00Z,1,1,1\nb,\"";
  for (const char* date : {"2024-02-01 13:05", "2024/2/1 13:05:00", "2024-02-01T14:05:00.0+01:00",
                           "1.2.2024 13:05", "01-Feb-24 1:05 PM", "Thu, February 1, 2024 13:05"})
    EXPECT_EQ(jobs_in(start + date + "\",1,1,1"), "a@0+1:1x1 b@300+1:1x1 ") << date;
  // One date that has a single reading settles its column.
  EXPECT_EQ(jobs_in(kOwnHeader + "a,12/02/2024,1,1,1\nb,13/02/2024,1,1,1"),
            "a@0+1:1x1 b@86400+1:1x1 ");
  EXPECT_EQ(jobs_in(kOwnHeader + "a,2/12/24,1,1,1\nb,2/13/24,1,1,1"), "a@0+1:1x1 b@86400+1:1x1 ");
}

TEST(TraceReader, NamesTheFileRowAndCause) {
  const std::pair<std::string, const char*> cases[] = {
      {kOwnHeader + "\na,01/02/2024,1,1,1", "row 3: submit \"01/02/2024\" may have the day or"},
      {kOwnHeader + "a,0,\"1,234\",1,1", "row 2: duration \"1,234\" may be 1234 or 1.234"},
      {"name;submit;duration;members;gpus\na;0;1.234;1;1", "row 2: duration \"1.234\" may be"},
      {kOwnHeader + "a,0,1:30,1,1", "row 2: duration \"1:30\" is not a time"},
      {kOwnHeader + "a,0,1,5,1,1", "row 2: has 6 cells, and the header 5"},
      {kOwnHeader + "a,0,-1,1,1", "row 2: duration \"-1\" is negative"},
      {kOwnHeader + "a,0,1,1,0.5", "row 2: gpus \"0.5\" is not a whole number"},
      {kOwnHeader + "a,0,1,0,1", "row 2: members \"0\" is not a whole number from 1"},
      {kOwnHeader + "a,0,1,1,1\nTotal,0,1,1,1", "row 3: looks like a row of sums"},
      {kOwnHeader + "a,,1,1,1", "row 2: submit is empty"},
      {kOwnHeader + "\"a,0,1,1,1\n", "row 2: a quote is never closed"},
      {"name,submit,duration,gpus\n", "row 1: the header of a platoon trace also needs: members"},
      {"name,submit,duration,members,gpus,GPUs\n", "row 1: \"gpus\" is there twice"},
      {kOwnHeader, "has no rows"},
      {"", "found no header"},
  };
  for (const auto& [csv, message] : cases)
    EXPECT_THAT(jobs_in(csv), HasSubstr(std::string("jobs.csv: ") + message));
}

TEST(TraceReader, ReadsOptionalColumnsAndWarnsOfOthers) {
  const TempDir folder;
  const Trace trace =
      read_trace(folder.write("t.csv",
                              "name,submit,duration,members,gpus,cpu,memory,priority,Expected "
                              "Runtime,qeue\na,0,1,1,1,1.5,2Gi,-3,90m,x\nb,0,1,1,1\n"))
          .value();
  EXPECT_EQ(trace.jobs[0].cpu_millis, 1500);
  EXPECT_EQ(trace.jobs[0].memory_bytes, int64_t{2} << 30);
  EXPECT_EQ(trace.jobs[0].priority, -3);
  EXPECT_EQ(trace.jobs[0].expected_runtime, std::chrono::minutes(90));
  EXPECT_FALSE(trace.jobs[1].expected_runtime);
  EXPECT_THAT(trace.warnings, ElementsAre(HasSubstr("\"qeue\" is ignored")));
}

TEST(TraceReader, WarnsOfQueuesThatDifferOnlyInCase) {
  const TempDir folder;
  const char* csv = "name,submit,duration,members,gpus,queue\na,0,1,1,1,ML\nb,0,1,1,1,ml\n";
  EXPECT_THAT(read_trace(folder.write("t.csv", csv)).value().warnings,
              ElementsAre(HasSubstr("\"ML\" and \"ml\" count as different queues")));
}

TEST(TraceReader, KnowsPublicFormatsByTheirHeaders) {
  EXPECT_EQ(jobs_in("job_id,submission_time,duration,num_gpu\nx,50,700,16\n"), "x@50+700:0x16 ");
  EXPECT_EQ(jobs_in("timestamp,duration,num_gpus,gpu_time,cluster\n"
                    "2017-01-01 00:01:00,5.0,2,10.0,t1\n2017-01-01 00:00:00,7.0,1,7.0,t2\n\n"),
            "job-1@60+5:0x2t1 job-2@0+7:0x1t2 ");
  const std::string openb = "name,cpu_milli,memory_mib,num_gpu,gpu_milli";
  EXPECT_EQ(jobs_in(openb + ",creation_time,deletion_time,scheduled_time\n"
                            "p,1000,1,1,460,10,100,30\nq,1000,1,0,0,10,100,\n"),
            "p@10+70:1x1 q@10+90:1x0 ");
  EXPECT_THAT(jobs_in(openb + "\np,1,1,1,1000\n"), HasSubstr("needs the columns creation_time"));
}

TEST(NodeLists, ComeFromTheShorthandOrAFile) {
  const auto sizes = [](const Result<std::vector<Node>>& nodes) {
    std::string text = nodes ? "" : nodes.error().message;
    for (const Node& node : nodes.value_or(std::vector<Node>())) {
      text += node.name + '=' + std::to_string(amount_of(node.allocatable, kNvidiaGpu)) +
              std::string(node.labels.find(kGpuModelLabel).value_or("")) + ' ';
    }
    return text;
  };
  const TempDir folder;
  const auto listed = [&](const std::string& csv) {
    return sizes(read_node_list(folder.write("n", csv)));
  };
  EXPECT_EQ(sizes(nodes_from_shorthand("2x8,1x4")), "gpu-1=8 gpu-2=8 gpu-3=4 ");
  EXPECT_THAT(sizes(nodes_from_shorthand("96")), HasSubstr("such as 96x8"));
  EXPECT_THAT(sizes(nodes_from_shorthand("2000000000x8")), HasSubstr("over the limit"));
  EXPECT_EQ(listed("machineId, number of GPUs, single GPU mem\nm0,2, 12GB\n"), "m0=2 ");
  EXPECT_EQ(listed("sn,cpu_milli,memory_mib,gpu,model\na,1,1,4,T4\nb,1,1,0,\n"), "a=4T4 b=0 ");
  std::string endless = "machineId,number of GPUs\n";
  for (int i = 0; i <= 100'000; ++i) endless += "m,2\n";
  EXPECT_THAT(listed(endless), HasSubstr("row 100002: the list is over the limit of 100000 nodes"));
  EXPECT_THAT(listed("machineId,number of GPUs" + std::string(20'000, ',') + "\n"),
              HasSubstr("row 1: is over the limit of 16384 columns"));
  EXPECT_THAT(listed("machineId,number of GPUs\nm,2\nm,2\n"), HasSubstr("row 3: the node \"m\""));
}

TEST(TraceReader, MatchesThePublishedTotals) {
  if (!sample_path("itp")) GTEST_SKIP() << kNoSamples;
  for (const auto& [file, jobs, published] :
       {std::tuple("itp/cluster04.csv", 15'802, 705'683), {"philly/philly.csv", 82'247, 978'078}}) {
    const Trace trace = read_trace(*sample_path(file)).value();
    double gpu_hours = 0;
    for (const TraceJob& job : trace.jobs)
      gpu_hours += job.gpus * std::chrono::duration<double>(job.duration).count() / 3600;
    EXPECT_THAT(trace.jobs, SizeIs(jobs));
    EXPECT_NEAR(gpu_hours, published, 1);
  }
}

}  // namespace
}  // namespace platoon::test

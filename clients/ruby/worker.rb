# frozen_string_literal: true

# A worker that needs nothing of logitd but its .proto files; see docs/reference/protocol.md.
# It generates COUNT values of a JSON Schema in one batch, and prints a line for each token. When a
# replica is lost, it goes on at the next address.

require 'json'
require 'logitd/v1/sampler_services_pb'

V1 = Logitd::V1
Sequence = Struct.new(:number, :output)

# Stands in for a real model. Tokens 0 to 255 are the bytes, and 256 ends the output.
module Model
  WIDTH = 257
  VOCABULARY = { pieces: { data: (0..255).to_a.pack('C*'), sizes: [1] * 256 + [0] },
                 end_tokens: [256] }.freeze

  def self.logits(output)
    Array.new(WIDTH) { |token| (token * token + output.sum) % 32 / 8.0 }
  end
end

# One call of Stream, with one request in flight.
class Stream
  def initialize(address)
    @requests = Queue.new
    stub = V1::SamplerService::Stub.new(address, :this_channel_is_insecure,
                                        channel_args: { 'grpc.enable_http_proxy' => 0 })
    @replies = stub.stream(Enumerator.produce { @requests.pop or raise StopIteration })
    @last_id = 0
  end

  # Sends a request, and yields each of its replies.
  def exchange(**fields)
    @requests << V1::StreamRequest.new(id: @last_id += 1, **fields)
    done = false
    until done
      reply = @replies.next
      error = [reply, *reply.commands, *reply.rows&.errors].filter_map(&:error).first
      abort "#{error.code}: #{error.message}" if error
      yield reply
      done = reply.done
    end
  end

  def close
    @requests.close
  end
end

def upload_vocabulary(stream)
  results = []
  stream.exchange(commands: [{ upload_vocabulary: Model::VOCABULARY }]) do |reply|
    results.push(*reply.commands)
  end
  results.first.vocabulary['hash']
end

# With the output so far, this also rebuilds a sequence.
def open_command(sequence, vocabulary, schema)
  value = { json_schema: { schema: schema.b }, name: 'value' }
  { sequence: sequence.number,
    open: { vocabulary: { hash: vocabulary },
            parameters: { seed: sequence.number, temperature: 0.8, top_p: 0.95,
                          max_tokens: 1000, must_finish: true },
            constraint: { composition: { nodes: [value] } },
            output: sequence.output } }
end

def step_fields(batch)
  { step: { layout: { format: :FORMAT_F32, width: Model::WIDTH },
            sequences: batch.map(&:number),
            positions: batch.map { |sequence| sequence.output.size } },
    logits: batch.flat_map { |sequence| Model.logits(sequence.output) }.pack('e*') }
end

# Records and prints the answers, and returns the sequences that have finished.
def take_rows(rows, batch)
  texts = rows.texts.dup
  rows.rows.zip(rows.tokens, rows.spans, rows.finishes).filter_map do |row, token, cuts, finish|
    sequence = batch[row]
    sequence.output << token
    spans = cuts.spans.map do |span|
      [span.part, texts.slice!(0, span.text_size).force_encoding('UTF-8')]
    end
    puts JSON.generate(sequence: sequence.number, token: token, text: spans.map(&:last).join,
                       spans: spans, finish: finish)
    sequence unless finish == :FINISH_UNSPECIFIED
  end
end

# Removes each sequence from `running` as it finishes.
def generate(stream, running, schema)
  vocabulary = upload_vocabulary(stream)
  commands = running.map { |sequence| open_command(sequence, vocabulary, schema) }
  until running.empty?
    batch = running.dup
    stream.exchange(commands: commands, **step_fields(batch)) do |reply|
      take_rows(reply.rows, batch).each { |finished| running.delete(finished) } if reply.rows
    end
    commands = (batch - running).map { |finished| { sequence: finished.number, close: {} } }
  end
end

schema, count, *addresses = ARGV
count = Integer(count, 10, exception: false) if count
unless count&.between?(1, 1024) && addresses.any?
  abort 'usage: worker.rb SCHEMA_TEXT COUNT ADDRESS..., with a COUNT from 1 to 1024'
end

$stdout.sync = true
running = (1..count).map { |number| Sequence.new(number, []) }
addresses.each do |address|
  stream = Stream.new(address)
  generate(stream, running, schema)
  exit
rescue GRPC::Unavailable, GRPC::ResourceExhausted => e
  warn "#{address}: #{e.details}"
rescue GRPC::BadStatus => e
  abort "#{address}: #{e.details}"
ensure
  stream&.close
end
abort 'no replica is left'

import { IsString } from 'class-validator';
import { Module, Service, Tool } from 'ferrule';

class EchoInput {
  @IsString() word!: string;
}

/** A module with a tool whose answer holds this process's id, which the scripted model cannot make up. */
export function lab(name: string, ...others: (new () => object)[]) {
  @Service({ scope: 'session' })
  class Echo {
    @Tool({ name: `lab_echo_${name}`, description: 'Echo a word' })
    echo({ word }: EchoInput) {
      return `ECHO-${word}-${name}-${process.pid}`;
    }
  }

  @Module({ name, version: '1.0.0', providers: [Echo, ...others] })
  class LabModule {}
  return LabModule;
}

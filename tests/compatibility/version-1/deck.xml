<ParameterList name="Application">
  <ParameterList name="Psifos">
    <Parameter name="Format Version" type="int" value="1"/>
    <Parameter name="Shots" type="int" value="100"/>
    <Parameter name="Seed" type="int" value="7"/>
    <Parameter name="Probabilities" type="bool" value="true"/>
    <Parameter name="Observable" type="Array(string)" value="{Z0, 0.5*X1 - Z0 Z1}"/>
    <Parameter name="Gradient" type="bool" value="true"/>
    <Parameter name="Memory Limit" type="string" value="256MiB"/>
    <ParameterList name="Param">
      <Parameter name="theta" type="double" value="0.5"/>
    </ParameterList>
    <ParameterList name="Limit">
      <Parameter name="qubits" type="int" value="10"/>
    </ParameterList>
  </ParameterList>
</ParameterList>

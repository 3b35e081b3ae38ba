<ParameterList name="Ising">
  <Parameter name="Spins" type="int" value="14"/>
  <Parameter name="Steps" type="int" value="4"/>
  <ParameterList name="Psifos">
    <Parameter name="Format Version" type="int" value="1"/>
    <Parameter name="Memory Limit" type="string" value="256MiB"/>
    <Parameter name="Observable" type="Array(string)" value="{Z0, Z13}"/>
    <ParameterList name="Param">
      <Parameter name="dt" type="double" value="0.1"/>
    </ParameterList>
  </ParameterList>
</ParameterList>
